"""`similar`: as a call, as a command, and in the debugger, where posts are corrected together."""

import json
import shutil
from pathlib import Path

import pytest

import diplolens
from diplolens import DiplolensError, Run, Settings
from diplolens.runs import similar
from diplolens.screener import embedding
from tests.conftest import POSTS, cli, review, write_jsonl
from tests.test_debugger import HOSTILE, drive

GRAIN = {
    "query": "Their sanctions keep our grain from reaching hungry countries.",
    "copy": "Their sanctions keep our grain from reaching hungry countries. https://example.org/a",
    "english": "Sanctions are the reason why wheat and grain cannot get to the hungry.",
    "again": "Sanctions are the reason why wheat and grain cannot get to the hungry.",
    "spanish": "Sus sanciones impiden que nuestro trigo llegue a los países con hambre.",
    "[/hostile]": HOSTILE,
    "link": "https://example.org/b",
}
ROWS = [*POSTS, *({"id": id_, "country": "Russia", "text": text} for id_, text in GRAIN.items())]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("similar")
    source = write_jsonl(folder / "posts.jsonl", ROWS)
    return diplolens.label(source, run=folder / "posts.run", settings=Settings(effort="fast")).run


@pytest.fixture
def run(stored):
    return Path(shutil.copy(stored, "posts.run"))


@pytest.fixture
def embedded(monkeypatch):
    texts, read = [], embedding._read
    monkeypatch.setattr(embedding, "_read", lambda text: texts.append(text) or read(text))
    return texts


def test_the_closest_posts_come_first_in_any_language_and_copies_are_listed_once(run):
    before = run.read_bytes()
    copy, *others = diplolens.similar(run, "query", limit=3)
    assert (copy.id, copy.similarity) == ("copy", pytest.approx(1, abs=0.01))
    assert {post.id: post.copies for post in others} == {"english": ["again"], "spanish": []}
    assert run.read_bytes() == before


def test_a_large_run_has_only_a_shortlist_embedded(run, embedded, monkeypatch):
    monkeypatch.setattr(similar, "_SHORTLIST_POSTS", 5)
    assert "english" in [post.id for post in diplolens.similar(run, "query", limit=3)]
    assert len(embedded) == 6


def test_an_exact_search_keeps_its_embeddings_for_the_next(run, embedded):
    found = diplolens.similar(run, "spanish", exact=True)
    embedded.clear()
    assert diplolens.similar(run, "spanish") == found
    assert not embedded


@pytest.mark.parametrize(("id_", "message"), [("nobody", "no post with"), ("link", "no words")])
def test_a_post_that_cannot_be_compared_is_an_error(run, id_, message):
    with pytest.raises(DiplolensError, match=message):
        diplolens.similar(run, id_)


def test_the_command_prints_posts_as_text_or_json(run):
    printed = cli("similar", run, "query", "--limit", 99).stdout
    assert "[/hostile]" in printed
    assert "\x1b" not in printed
    assert json.loads(cli("similar", run, "query", "--json").stdout)[0]["id"] == "copy"


def test_similar_posts_are_corrected_together_and_earlier_reviews_are_kept(run):
    review(run, len(POSTS), "doubt")

    async def script(user):
        await user.press("slash")
        await user.enter("query")
        await user.press("s")
        await user.sees("like query")
        assert user.listed[:2] == ["query", "copy"]
        assert {*user.listed[2:5]} == {"english", "again", "spanish"}
        await user.press("t")
        await user.enter("yes RU3")
        await user.press("down", "down", "down", "a", "enter")
        await user.press("escape")
        await user.sees("4 reviewed")

    drive(run, script, (80, 24))
    with Run.open(run) as stored:
        rows = {row["id"]: row for row in stored.results() if row.get("review")}
    assert rows.keys() == {"query", "copy", "english", "again", "spanish"}
    assert all("RU3" in row["narratives"] for row in rows.values())
    assert (rows["query"]["techniques"], rows["spanish"]["review"]) == (["doubt"], "partial")
