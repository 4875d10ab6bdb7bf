"""The stretch of time that a chart covers."""

import pytest
from py_mini_racer import MiniRacer

from diplolens.report.engine import script

BULK = [*range(5000, 5100)] * 8


@pytest.mark.parametrize(("early", "kept"), [([0, 9], 0), ([*range(100)], 91)])
def test_stray_dates_are_left_out_but_not_an_earlier_series(early, kept):
    with MiniRacer() as engine:
        engine.eval(script("words", "periods"))
        rows = engine.call("withoutOutliers", [{"day": day} for day in early + BULK])
    assert len(rows) == len(BULK) + kept
