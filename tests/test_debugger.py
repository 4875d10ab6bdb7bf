"""The app, driven by keys."""

import asyncio
import re
import shutil
import sqlite3
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

import diplolens
from diplolens import Marks, Run, Settings
from diplolens.debugger.app import Debugger
from diplolens.debugger.post_list import PostList
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.sampling import coded_sample
from tests.conftest import POSTS, numbered, read_jsonl, write_jsonl
from tests.scripted import Oracle, Scripted

HOSTILE = "[red]x[/red] [/nothing] [@click=app.quit]y[/] \x1b]0;title\x07 their lies"
ROWS = [*POSTS, {"id": "[/hostile]", "text": HOSTILE}, {"id": "empty", "text": ""}]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debugger")
    judge = Oracle({POSTS[0]["text"]: ["doubt", "CH1"]})
    model = Scripted(
        judge, fail=lambda query: "refused" if "press briefing" in query.text else None
    )
    settings = Settings(effort="thorough", model=model, cache=folder)
    source = write_jsonl(folder / "posts.jsonl", ROWS)
    return diplolens.label(source, run=folder / "posts.run", settings=settings).run


@pytest.fixture
def run(stored):
    return Path(shutil.copy(stored, "posts.run"))


class User:
    def __init__(self, pilot):
        self._pilot, self._app = pilot, pilot.app

    async def press(self, *keys):
        for key in keys:
            await self._pilot.press(key)
            await self._pilot.pause()

    async def enter(self, words):
        await self._pilot.press(*words)
        await self._pilot.pause()
        await self.press("enter")

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self._app.screen._compositor.render_strips())

    @property
    def listed(self):
        return [entry.id for entry in self._app.browser.query_one(PostList).entries]

    async def sees(self, words, patience=20):
        for _ in range(patience * 20):
            if words in self.screen:
                return
            await self._pilot.pause(0.05)
        pytest.fail(f"{words!r} is not in:\n{self.screen}")


def drive(run, script, size=(160, 50), **options):
    async def go():
        with ExitStack() as stack:
            async with Debugger(run, stack, **options).run_test(size=size) as pilot:
                while not pilot.app.browser.loaded:
                    await pilot.pause(0.05)
                await pilot.pause()
                await script(User(pilot))

    asyncio.run(go())


def dump(run):
    with closing(sqlite3.connect(run)) as database:
        return list(database.iterdump())


@pytest.mark.parametrize("size", [(80, 24), (160, 50)])
def test_a_post_shows_why_its_steps_and_its_calls(run, size):
    async def script(user):
        await user.sees("22 posts, 2 failed or skipped")
        await user.sees("Washington has started more wars")
        await user.press("enter")
        await user.sees("weight")
        await user.press("2")
        await user.sees("actor identifier: CH, as the input says")
        await user.press("3")
        await user.sees("Call ")
        await user.sees("tokens in")
        await user.press("4")
        await user.sees("The post is propaganda, at a probability of")
        await user.press("escape", "down")
        await user.sees("Llegó hoy el segundo avión")
        await user.press("question_mark")
        await user.sees("Code a random sample")

    drive(run, script, size)


def test_search_and_filters(run):
    with Run.open(run) as stored:
        rows = list(stored.results())
    gold = [{"id": row["id"], "narratives": row.get("narratives", [])} for row in rows]
    gold[4]["narratives"] = ["CH1"]

    async def script(user):
        await user.press("slash")
        await user.enter("LLEGO avion")
        assert user.listed == ["invented-02"]
        await user.press("escape", "a")
        await user.enter("russia")
        assert user.listed == [row["id"] for row in rows if row.get("actor") == "RU"]
        await user.press("escape", "l")
        await user.enter("CH1")
        assert (
            user.listed == [row["id"] for row in rows if "CH1" in row.get("narratives", [])] != []
        )
        await user.press("escape", "f")
        assert user.listed == ["invented-15", "empty"]
        await user.sees("failed: refused")
        await user.press("escape", "g")
        assert user.listed == ["invented-05"]
        await user.sees("Gold: CH1 is missing")
        await user.press("escape", "u")
        assert len(user.listed) < len(rows)
        await user.press("slash")
        await user.enter("nothing has this")
        await user.sees("No post matches")

    drive(run, script, gold=write_jsonl("gold.jsonl", gold))


def test_a_post_is_inert_on_every_screen(run):
    async def script(user):
        await user.press("slash")
        await user.enter("hostile")
        for key in "1234ec":
            await user.press(key)
            await user.sees("[red]x[/red] [/nothing] [@click=app.quit]y[/]")
            assert not {"\x1b", "\x07"} & set(user.screen)
            await user.press(*["escape"] * (key in "ec"))

    drive(run, script)


def test_corrections_are_stored_beside_the_verdicts(run):
    async def script(user):
        await user.press("down", "down", "down", "down", "c")
        await user.sees("The visa office")
        await user.press("8", "9", "9", "enter", "enter", "escape")
        await user.sees("2 reviewed")

    drive(run, script)
    diplolens.export(run, "out.jsonl")
    corrected, accepted, untouched = read_jsonl("out.jsonl")[4:7]
    assert (corrected["narratives"], corrected["leaning"]) == (["CH1"], ["CH2"])
    assert corrected["model_narratives"] == corrected["model_leaning"] == []
    assert [row["review"] for row in (corrected, accepted, untouched)] == [
        "corrected",
        "accepted",
        None,
    ]


def test_review_takes_the_least_certain_first_or_a_sample_that_cannot_be_skipped(run):
    async def script(user):
        await user.press("r", "enter", "escape")
        with Run.open(run) as stored:
            entries = Catalogue.whole(stored).entries
            assert [*stored.reviews] == [max(entries, key=lambda e: e.uncertainty).post]
        await user.press("R", "enter", "right", "enter", "escape")
        with Run.open(run) as stored:
            assert sum(row.blind for row in coded_sample(stored)) == 2

    drive(run, script)


def test_a_sample_is_coded_blind_by_each_coder_and_their_disagreements_are_settled(run):
    with Run.open(run) as stored:
        first = Catalogue.whole(stored).shuffled()[0]
        stored.reviews.save(first.post, Marks(frozenset(first.applying)), first.applying)

    async def script(user):
        for coder, keys in (("Ana", "12"), ("Ben", "2")):
            await user.press("R")
            await user.sees(f"blind: post 1 of 20, as {coder}")
            assert not re.search(r"yes|0\.\d\d|✓|\(was", user.screen)
            await user.press(*keys, "enter", "escape", "n")
            await user.enter("Ben")
        await user.press("d", "enter")
        await user.sees("?       yes: Ana; no: Ben")
        await user.press("1", "enter")

    drive(run, script, size=(80, 24), coder="Ana")
    with Run.open(run) as stored:
        (row,) = coded_sample(stored)
        assert row.yes == {"propaganda", *(label.id for label in stored.codebook.labels[:2])}
        assert (row.blind, row.unsettled) == (True, frozenset())


def test_experiments_change_the_verdict_and_never_the_run(run):
    before = dump(run)

    async def script(user):
        await user.press("e", "n")
        await user.sees("actor identifier: CH")
        assert "screener" not in user.screen
        await user.press("n")
        await user.sees("screener: read the post")
        await user.press("g")
        await user.sees("The labels are the same as in the run.")
        await user.press("s")
        await user.enter("CH6 encoder")
        await user.enter("yes")
        await user.sees("With encoder for CH6 at 0.999")
        await user.sees("Nothing here alters the run")
        await user.sees("r Reword")
        await user.press("x", "a")
        await user.enter("no actor")
        await user.sees("actor: CH → none")
        await user.sees("CH1: yes → no")
        await user.press("x", "m")
        await user.enter("missing.gguf")
        await user.sees("There is no model file at missing.gguf")

    drive(run, script, settings=Settings(model=Scripted()))
    assert dump(run) == before


def test_a_real_model_answers_a_reworded_question_and_explains(small_model):
    Path("book.yaml").write_text("techniques: [{name: Insult, description: Insults someone.}]")
    settings = Settings(model=small_model, codebook="book.yaml")
    source = write_jsonl("posts.jsonl", [{"text": "They are fools."}])

    async def script(user):
        await user.press("e", "r")
        await user.enter("insult")
        await user.enter("Mentions football")
        await user.sees("evidence", 120)
        await user.press("c")
        await user.press("end")
        await user.sees("Mentions football:")
        await user.press("escape", "w")
        await user.sees("A model wrote that, from these facts", 120)

    drive(diplolens.label(source, settings=settings).run, script, settings=settings)


def test_a_run_is_followed_while_it_is_labelled():
    reached, go_on = threading.Event(), threading.Event()

    def wait(query):
        if query.text.endswith("(8)"):
            reached.set()
            go_on.wait(120)

    source, settings = (
        write_jsonl("posts.jsonl", numbered(12)),
        Settings(effort="thorough", model=Scripted(fail=wait)),
    )
    labelling = threading.Thread(target=lambda: diplolens.label(source, settings=settings))
    labelling.start()

    async def script(user):
        await user.sees("12 posts, 4 to do")
        go_on.set()
        await user.sees("12 posts  ")

    try:
        assert reached.wait(120)
        drive(Path("posts.run"), script)
    finally:
        go_on.set()
        labelling.join()
    with Run.open("posts.run") as stored:
        assert [row["status"] for row in stored.results()] == ["ok"] * 12
