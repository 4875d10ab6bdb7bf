"""Stored hashes. The expected values of version 1 are those that 0.2.0 computed."""

from diplolens import Chat, Layout, Recipe
from diplolens.agents.examiner import brief
from diplolens.calibration.probes import prompt_hash
from diplolens.screener.training.examples import read_examples
from diplolens.storage import migrations
from tests.scripted import CODEBOOK

ROWS = [{"text": "It's “ours” 🎉", "country": "China", "account": "a", "techniques": ["doubt"]}]


def test_the_hashes_of_earlier_releases_can_still_be_computed():
    assert migrations.answer_salt("m", brief(CODEBOOK)).startswith("4b0ba029d72bf781")
    assert migrations.chat_key("m", Chat(("It's",), 9, ("a", "b"))).startswith("5673f37eb84c0e34")
    assert (
        Recipe("e").hash(read_examples([ROWS], CODEBOOK, Layout()), CODEBOOK, 1)
        == "9f4bd1b34926051a"
    )


def test_todays_hashes_do_not_drift():
    assert prompt_hash(brief(CODEBOOK), "d", ("q",)) == "e6dd836af5ac"
