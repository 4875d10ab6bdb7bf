"""`contrast` and `copies`."""

import json
import shutil
from datetime import date, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import DiplolensError, Run, Settings
from diplolens.report.copies import near_duplicates
from diplolens.report.dates import moments
from tests.conftest import POSTS, cli, code_sample, write_jsonl

HOSTILE, PLAIN = POSTS[0]["text"], POSTS[4]["text"]
MESSAGE = "Our harbour will stay open to every ship that comes in peace, whatever its flag may be."
ROWS = [
    {
        "id": f"p{n}",
        "country": "China" if n % 2 else "Rusia",
        "account": f"account{n % 20}",
        "date": "2022-02-24" if n >= 60 else "2022-02-23",
        "text": f"{HOSTILE if n >= 60 and n % 3 else PLAIN} ({n})",
        "Press desk": ["north", "south", "east", ""][n % 4],
        "metrics": {"reposts": None if n == 0 else "1,000" if n == 61 else n % 5},
    }
    for n in range(120)
]
COPIES = [
    ("c1", "@Beta", "2022-03-01T10:00:30Z", f"Breaking: {MESSAGE} https://t.example/1 #Peace"),
    ("c2", "alpha", "2022-03-01T12:00:10+02:00", MESSAGE),
    ("c3", "beta", "2022-03-02", MESSAGE.upper().replace("SHIP", "BOAT")),
    ("c4", "gamma", "2022-01-01", f"RT @alpha: {MESSAGE}"),
    ("c5", "alpha", "2022-03-03", "我们的港口将向所有和平而来的船只开放。"),
    ("c6", "beta", "2022-03-03T09:00:00", "快讯：我们的港口将向所有和平而来的船只开放"),
    ("c7", "alpha", "2022-03-04", "Good morning, friends!"),
    ("c8", "beta", "2022-03-04", "Good morning, friends!"),
    ("c9", "gamma", "2022-03-05", PLAIN),
    ("c10", "Gamma", "2022-03-06", PLAIN),
]


def labelled(folder, rows):
    source = write_jsonl(folder / "posts.jsonl", rows)
    return diplolens.label(source, run=folder / "posts.run", settings=Settings(effort="fast")).run


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("contrast"), ROWS)


@pytest.fixture
def run(stored):
    return Path(shutil.copy(stored, "posts.run"))


def of_propaganda(run, **options):
    return [d for d in diplolens.contrast(run, **options).differences if d.label == "propaganda"]


def test_a_change_after_a_date_is_found_and_no_difference_between_actors(run):
    found = json.loads(cli("contrast", run, "--split", "2022-02-24", "--json").stdout)
    change = found["differences"][0]
    assert (change["label"], change["posts"], change["against_posts"]) == ("propaganda", 60, 60)
    assert change["low"] < change["difference"] == pytest.approx(2 / 3)
    assert change["clear"] and change["p"] < change["p_adjusted"]
    assert of_propaganda(run, split=date(2022, 2, 24), actor="Rusia")[0].posts == 30
    differences = diplolens.contrast(run, by="actor").differences
    assert {(d.group, d.against, d.clear) for d in differences} == {("Russia", "China", False)}
    assert "CH1" not in {d.label for d in differences}


def test_the_table_fits_a_terminal(run):
    printed = cli("contrast", run, "--by", "country").stdout
    assert "Rusia (n = 60) against China (n = 60)" in printed and "…" not in printed


def test_each_group_of_a_column_is_compared_with_the_others_or_with_one(run):
    found = of_propaganda(run, by="press_desk")
    assert {(d.against, d.posts, d.against_posts) for d in found} == {("all others", 30, 60)}
    assert "30 posts with no Press desk" in diplolens.contrast(run, by="Press desk").note
    found = of_propaganda(run, by="Press desk", against="north")
    assert [(d.group, d.against) for d in found] == [("south", "north"), ("east", "north")]
    assert len(of_propaganda(run, by="account")) == 20


def test_a_weight_counts_each_post_that_many_times(run):
    with Run.open(run) as opened:
        flags = [row["propaganda"] for row in opened.results()][60:]
    weights = [1000 if n == 61 else n % 5 for n in range(60, 120)]
    (found,) = of_propaganda(run, split="2022-02-24", weight="metrics.reposts")
    expected = sum(w for w, flag in zip(weights, flags, strict=True) if flag) / sum(weights)
    assert (found.share, found.against_posts) == (pytest.approx(expected), 59)


def test_a_difference_is_corrected_only_where_both_sides_have_a_sample(run):
    code_sample(run, 40, lambda _: ["doubt"])
    assert not of_propaganda(run, split="2022-02-24")[0].corrected
    code_sample(run, 90, lambda _: ["doubt"])
    (found,) = of_propaganda(run, split="2022-02-24")
    assert (found.corrected, found.clear, found.difference) == (True, False, pytest.approx(0))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "either --by COLUMN or --split"),
        ({"by": "actor", "split": "2022-02-24"}, "either --by COLUMN or --split"),
        ({"by": "party"}, "no column 'party'. It has .*'Press desk'"),
        ({"by": "actor", "against": "Norland"}, "There are: China, Russia"),
        ({"by": "actor", "actor": "China"}, "one value of actor"),
        ({"by": "actor", "weight": "Press desk"}, "post p0 has 'north'"),
        ({"by": "actor", "weight": "language"}, "No post here has a language"),
        ({"split": "24/02/2022"}, "not a date such as"),
        ({"split": "2030-01-01"}, "They run from 23 Feb 2022 to 24 Feb 2022"),
    ],
)
def test_a_contrast_that_cannot_be_made_says_why(run, options, cause):
    with pytest.raises(DiplolensError, match=cause):
        diplolens.contrast(run, **options)


def test_copies_say_who_when_and_who_first_apart_from_reposts_and_greetings(tmp_path):
    rows = [dict(zip(("id", "account", "date", "text"), row, strict=True)) for row in COPIES]
    harbour, chinese = diplolens.find_copies(labelled(tmp_path, rows))
    assert (harbour.text, harbour.accounts, harbour.first) == (MESSAGE, 2, "alpha")
    assert [(post.id, post.account, post.time) for post in harbour.posts] == [
        ("c2", "alpha", "2022-03-01 10:00:10"),
        ("c1", "Beta", "2022-03-01 10:00:30"),
        ("c3", "Beta", "2022-03-02"),
    ]
    assert (len(chinese.posts), chinese.first) == (2, None)


@given(st.lists(st.sampled_from([post["text"] for post in POSTS])))
def test_equal_texts_are_always_grouped_and_unlike_ones_never(texts):
    expected = {tuple(n for n, own in enumerate(texts) if own == text) for text in texts}
    assert {*map(tuple, near_duplicates(texts))} == {own for own in expected if len(own) > 1}


def test_a_time_keeps_its_hour_and_seconds_in_every_form():
    forms = ["Thu Mar 04 18:00:27 +0000 2021", "44259.7503125", "4 March 2021 6:00:27 PM"]
    assert {*moments(forms, None).values()} == {datetime(2021, 3, 4, 18, 0, 27)}


def test_a_platforms_json_keeps_its_reposts_to_weight_by(tmp_path):
    rows = [
        {
            "id": str(n),
            "text": HOSTILE if n else PLAIN,
            "author": {"username": "first" if n < 2 else "second"},
            "public_metrics": {"retweet_count": 1 + 2 * n},
        }
        for n in range(3)
    ]
    (found,) = of_propaganda(labelled(tmp_path, rows), by="account", weight="repost_count")
    assert found.against_share == 0.75
