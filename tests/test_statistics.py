"""The statistics that the page and the commands share."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from py_mini_racer import MiniRacer
from scipy import stats

from diplolens.report.engine import script
from tests import simulation

_WITH_ROWS = """(name, sides, options) => {
  const sets = [new Set(), new Set(["x"])];
  const rows = sides.map(side => side.map(([account, said, weight]) =>
    ({ account, weight, model: sets[said], final: sets[said] })));
  return globalThis[name](...rows, "x", options);
}"""
SIDE = st.lists(
    st.tuples(st.none() | st.integers(0, 3), st.integers(0, 1), st.sampled_from([0, 1, 1, 1e9])),
    min_size=1,
).filter(lambda rows: any(weight for _, _, weight in rows))


@pytest.fixture(scope="module")
def engine():
    with MiniRacer() as opened:
        opened.eval(script("statistics"))
        yield opened


def call(engine, name, *sides, **options):
    return engine.call(f"({_WITH_ROWS})", name, sides, options)


def posts(cases, count, account=None):
    return [(account, int(n < cases), 1) for n in range(count)]


@pytest.mark.parametrize("df", [1, 1.3, 2, 7, 30, 1000])
def test_students_t_matches_scipy(engine, df):
    assert engine.call("critical", df) == pytest.approx(stats.t.ppf(0.975, df), rel=1e-3)
    assert engine.call("tail", 4, df) == pytest.approx(2 * stats.t.sf(4, df), rel=1e-2)


def test_independent_posts_get_wilsons_and_newcombes_intervals(engine):
    sides = [(56, 70), (48, 80)]
    first, second = (stats.binomtest(*side).proportion_ci(method="wilson") for side in sides)
    found = call(engine, "estimate", posts(56, 70))
    assert (found["low"], found["high"]) == pytest.approx(first, abs=1e-3)
    found = call(engine, "difference", *(posts(*side) for side in sides))
    low = 0.2 - np.hypot(0.8 - first.low, second.high - 0.6)
    high = 0.2 + np.hypot(first.high - 0.8, 0.6 - second.low)
    assert (found["low"], found["high"]) == pytest.approx((low, high), abs=1e-3)


def test_one_loud_account_makes_a_clear_difference_only_in_the_whole_population(engine):
    loud = [row for n, cases in enumerate([90, 10, 10, 10]) for row in posts(cases, 100, n)]
    calm = [row for n in range(4, 8) for row in posts(10, 100, n)]
    assert call(engine, "difference", loud, calm)["p"] > 0.2
    assert call(engine, "difference", loud, calm, clustered=False)["p"] < 0.001


def test_an_account_on_both_sides_is_compared_with_itself(engine):
    before = [row for n in range(10) for row in posts(8 * n, 100, n)]
    after = [row for n in range(10) for row in posts(8 * n + 12, 100, n)]
    others = [(account + 10, said, weight) for account, said, weight in after]
    assert call(engine, "difference", after, before)["p"] < 0.01
    assert call(engine, "difference", others, before)["p"] > 0.2


@given(SIDE, SIDE, st.booleans())
def test_an_interval_holds_its_difference_and_agrees_with_its_p_value(
    engine, first, second, clustered
):
    found = call(engine, "difference", first, second, clustered=clustered)
    mirrored = call(engine, "difference", second, first, clustered=clustered)
    assert found["low"] - 1e-9 <= found["difference"] <= found["high"] + 1e-9
    assert found["p"] >= 0.05 or found["low"] > 0 or found["high"] < 0
    assert (found["low"], found["p"]) == pytest.approx((-mirrored["high"], mirrored["p"]), abs=1e-4)


def test_two_cases_of_a_rare_label_in_a_tiny_group_get_about_fishers_p(engine):
    found = call(engine, "difference", posts(2, 18), posts(3, 1000))
    assert 0.5 < found["p"] / stats.fisher_exact([[2, 16], [3, 997]]).pvalue < 2


def test_holms_adjustment(engine):
    assert engine.call("holm", [0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])


@pytest.mark.parametrize(
    "world", [simulation.SHARES[5], simulation.DIFFERENCES[0], simulation.DIFFERENCES[-1]], ids=str
)
def test_intervals_cover_the_truth(world):
    assert 0.93 <= simulation.coverage(world, trials=2000) <= 0.97
