"""Labelling a run again with another input: what follows a post, what is refused, what leaves."""

import sqlite3
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import diplolens
from diplolens import Agent, DiplolensError, Finding, Price, Run, Settings, Signal
from diplolens.runs.store.catalogue import Catalogue
from tests.conftest import numbered, read_jsonl, review, write_jsonl
from tests.scripted import Scripted

FAST = Settings(effort="fast")
SECRET = {"id": "s", "country": "China", "text": "Zarnmouth is quiet, and Quillhaven <never> was."}


class Paid(Scripted):
    price = Price(1, 1, 1)

    def ask(self, brief, queries):
        return [replace(reply, input_tokens=1000) for reply in super().ask(brief, queries)]


def label(posts, name="posts.jsonl", model=None, **options):
    chosen = Settings(effort="thorough", model=model) if model else FAST
    return diplolens.label(write_jsonl(name, posts), "out.jsonl", settings=chosen, **options)


def files():
    return {path: path.read_bytes() for path in Path().glob("out.*")}


def reviewed():
    return {row["id"]: row["techniques"] for row in read_jsonl("out.jsonl") if row.get("review")}


def stop_at(text):
    def fail(query):
        if text in query.text:
            raise DiplolensError("The server has gone.")

    return fail


@pytest.mark.parametrize("earlier", [["jan.jsonl"], ["jan.jsonl", "feb.jsonl", "mar.jsonl"]])
def test_another_input_replaces_a_run_only_when_asked(earlier):
    for month, name in enumerate(("jan.jsonl", "feb.jsonl", "mar.jsonl")):
        write_jsonl(name, numbered(6)[month::3])
    diplolens.label(earlier, "out.jsonl", settings=FAST)
    review("out.run", 0)
    before, later, model = files(), ["feb.jsonl", "mar.jsonl"], Scripted()
    with pytest.raises(DiplolensError, match=r"jan\.jsonl.*1 reviews.*--overwrite"):
        diplolens.label(later, "out.jsonl", settings=Settings(model=model))
    assert (files(), model.queries) == (before, [])
    assert diplolens.label(later, "out.jsonl", settings=FAST, overwrite=True).ok == 4


def test_another_input_under_the_same_name_is_refused_too():
    label(numbered(10))
    with pytest.raises(DiplolensError, match="10 of its 10"):
        label(numbered(12)[10:])


def test_an_input_that_is_edited_renamed_or_added_to_goes_on():
    posts = numbered(6)
    label(posts[:5])
    assert label(posts[:4]).ok == 4
    assert label(posts[:3], "second draft.jsonl").ok == 3
    both = ["second draft.jsonl", write_jsonl("more.jsonl", posts[3:])]
    assert diplolens.label(both, "out.jsonl", settings=FAST).worked_out == 3


def test_a_command_that_fails_before_it_labels_changes_nothing():
    label(numbered(2), model=Scripted())
    before = files()
    for model in ("typo.gguf", Scripted(fail=stop_at("Zarnmouth"))):
        with pytest.raises(DiplolensError, match=r"typo\.gguf|has gone"):
            label([SECRET], model=model, overwrite=True)
        assert files() == before


def test_unlabelled_rows_replace_labelled_ones_only_when_asked():
    label(posts := numbered(3))
    diplolens.export("out.run", "out.csv")
    good = Path("out.jsonl").read_bytes(), Path("out.csv").read_bytes()
    with pytest.raises(DiplolensError, match=r"left as it was.*overloaded"):
        label(posts, model=Scripted(fail=lambda query: "(1)" in query.text and "overloaded"))
    with pytest.raises(DiplolensError, match="left as it was"):
        diplolens.export("out.run", "out.csv")
    assert (Path("out.jsonl").read_bytes(), Path("out.csv").read_bytes()) == good
    diplolens.export("out.run", "out.jsonl", overwrite=True)
    assert [row["status"] for row in read_jsonl("out.jsonl")] == ["ok", "failed", "ok"]


EDITS = st.fixed_dictionaries(
    {},
    optional={
        "country": st.sampled_from(["Russia", "Rusia", "Norland"]),
        "account": st.just("@desk"),
        "language": st.just("es"),
        "tweet_type": st.just("reply"),
        "id": st.just("new"),
    },
)
FORMS = st.sampled_from(["{} & more", "{} &amp; more", "<p>{} &amp;  more</p>"])


@settings(max_examples=12)
@given(st.lists(st.tuples(EDITS, FORMS, st.permutations("abc")), min_size=2, max_size=3))
def test_reviews_and_the_random_order_outlast_new_columns_forms_and_orders(versions):
    for path in files():
        path.unlink()
    orders = set()
    for number, (edits, form, order) in enumerate(versions):
        rows = [{**edits, "text": form.format(f"Note {x}"), "key": x} for x in order]
        label(rows)
        if not number:
            review("out.run", order.index("b"), "doubt")
        with Run.open("out.run") as run:
            found = [(row["key"], row["techniques"]) for row in run.results() if row["review"]]
            orders.add(
                tuple(order[entry.position - 1] for entry in Catalogue.whole(run).shuffled())
            )
        assert (found, len(orders)) == ([("b", ["doubt"])], 1)


def test_a_verdict_is_reused_or_redone_as_the_actor_is_the_same_or_not():
    label([{"country": "Rusia", "text": "A note."}])
    assert label([{"country": "Russia", "text": "A note."}]).worked_out == 0
    assert label([{"country": "China", "text": "A note."}]).worked_out == 1
    assert read_jsonl("out.jsonl")[0]["actor"] == "CH"


def test_copies_of_a_text_keep_their_own_reviews():
    rows = [{"country": country, "text": "A note."} for country in ("China", "Rusia", "USA")]
    label(rows)
    review("out.run", 0, "doubt")
    review("out.run", 1, "flag_waving")
    label([row | {"language": "en"} for row in rows[::-1]])
    assert reviewed() == {"3": ["doubt"], "2": ["flag_waving"]}
    with pytest.raises(DiplolensError, match="Reviews would be lost"):
        label(rows[1:])


def test_a_review_follows_a_post_that_becomes_two_and_stops_two_from_becoming_one():
    label(same := [{"id": id_, "text": "A note."} for id_ in "ab"])
    review("out.run", 0, "doubt")
    label([same[0] | {"country": "China"}, same[1] | {"country": "USA"}])
    assert reviewed() == {"a": ["doubt"], "b": ["doubt"]}
    review("out.run", 1, "flag_waving")
    with pytest.raises(DiplolensError, match="reviewed differently"):
        label(same)


def test_a_review_follows_a_shortened_text_to_the_full_one():
    label([{"id": "a", "text": "RT @desk: The talks went on for… https://t.example/1"}])
    review("out.run", 0, "doubt")
    label([{"id": "a", "text": "RT @desk: The talks went on for three days."}])
    assert reviewed() == {"a": ["doubt"]}


@pytest.mark.parametrize("instead", [[], [SECRET | {"text": "Other words."}]])
def test_the_command_stops_before_it_would_lose_a_review(instead):
    label([SECRET, *numbered(3)])
    review("out.run", 0, "doubt")
    before = files()
    with pytest.raises(DiplolensError, match=r"Reviews would be lost.*Zarnmouth"):
        label([*instead, *numbered(3)])
    assert files() == before
    label([*instead, *numbered(3)], overwrite=True)
    assert reviewed() == {}


def answers():
    with closing(sqlite3.connect("out.run")) as database:
        return database.execute("SELECT count(*) FROM answers").fetchone()[0]


@pytest.mark.parametrize("interrupted", [False, True])
def test_a_post_that_is_taken_out_leaves_the_file_and_the_rest_stays(interrupted):
    first, last = numbered(2)
    posts = [first, SECRET | {"note": "Vellowick"}, last]
    earlier = Paid(fail=stop_at("(1)")) if interrupted else Paid()
    with suppress(DiplolensError):
        label(posts, model=earlier)
    assert Path("out.jsonl").exists() != interrupted
    with Run.open("out.run") as run:
        spent, stored = run.usage().cost, answers()
    assert Path("out.run").read_bytes().count(b"Zarnmouth") >= 2
    label([first])
    left = b"".join(files().values())
    assert not [word for word in (b"Zarnmouth", b"Quillhaven", b"Vellowick") if word in left]
    assert answers() < stored
    with Run.open("out.run") as run:
        assert run.usage().cost == spent
    label([first], model=(later := Paid()))
    assert not {*later.queries} & {*earlier.queries}


def test_what_an_agent_noted_about_a_post_leaves_with_it():
    class FirstWord(Agent):
        name = "first word"

        def read(self, case, answers):
            word = case.post.text.split()[0]
            return Finding([Signal("doubt", word, 0.0, 0.0)])

    chosen = Settings(effort="fast", agents=[FirstWord()])
    for posts in ([SECRET, *numbered(2)], numbered(2)):
        diplolens.label(write_jsonl("posts.jsonl", posts), "out.jsonl", settings=chosen)
    assert b"Zarnmouth" not in Path("out.run").read_bytes()
    with Run.open("out.run") as run:
        for trace in run.traces():
            assert trace.post.text.split()[0] in {s.source for s in trace.signals("doubt")}


def test_answers_that_another_post_shares_stay():
    posts = [{"country": "China", "text": f"A note. https://t.example/{n}"} for n in ("one", "two")]
    label(posts, model=Scripted())
    label([posts[0] | {"language": "en"}], model=(model := Scripted()))
    assert (model.queries, b"example/two" in Path("out.run").read_bytes()) == ([], False)


def test_a_removal_that_a_reader_holds_up_is_said_and_finished_later(caplog):
    label([SECRET, *numbered(3)])
    with Run.open("out.run") as run:
        next(rows := run.results())
        label(numbered(3))
        assert len(list(rows)) == 3
        assert "may still be in it" in caplog.text
        label(numbered(3))
        assert b"Zarnmouth" not in b"".join(files().values())
