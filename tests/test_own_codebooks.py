"""Starting a codebook, labelling with it at once, and editing the built-in one."""

import json
import re
from pathlib import Path

import pytest
import yaml

import diplolens
from diplolens import Codebook, DiplolensError, Run, Settings
from tests.conftest import (
    EXAMPLES,
    NORLAND,
    POSTS,
    ROOT,
    cli,
    norland_posts,
    read_jsonl,
    write_jsonl,
)
from tests.scripted import CODEBOOK, Oracle, Scripted


def edited(change):
    book = CODEBOOK.model_dump(mode="json")
    change(book)
    Path("book.yaml").write_text(yaml.safe_dump(book))
    return Codebook.load("book.yaml")


def sources(run, label):
    with Run.open(run) as stored:
        return {signal.source for signal in next(stored.traces()).signals(label)}


def test_new_check_and_show():
    assert cli("codebook", "new", "mine.yaml").returncode == 0
    assert "exists" in cli("codebook", "new", "mine.yaml").stderr
    assert "from their descriptions: mockery, VA1" in cli("codebook", "check", "mine.yaml").stdout
    assert "Asks: Mentions aid" in cli("codebook", "show", "mine.yaml").stdout
    assert len(json.loads(cli("codebook", "show", "--json").stdout)["narratives"]) == 24
    assert Codebook.load(diplolens.new_codebook("copy.yaml", built_in=True)) == CODEBOOK


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("techniques:\n- name: A\n", "line 2: description is missing"),
        ("techniques:\n- name: A\n  description: B\n  name: C", "line 4: name is given twice"),
        ("techniques:\n- name: A\n  description: B\n  questions: C", "line 4: questions must be a"),
        ("narratives:\n- name: A\n  description: B\n  actor: X", "line 4: this names the unknown"),
        ("techniques:\n- name: A\n  description: Says: no", "line 3: this is not valid YAML"),
        ("name: A", "neither a technique nor a narrative"),
        ("", "is empty"),
    ],
)
def test_an_error_gives_its_line_and_cause(text, message):
    Path("book.yaml").write_text(text)
    with pytest.raises(DiplolensError, match=message):
        Codebook.load("book.yaml")


def test_ids_that_differ_only_in_case_stay_apart():
    Path("book.yaml").write_text(
        "narratives: [{id: a, name: A, description: A.}, {id: A, name: B, description: B.}]"
    )
    scores = diplolens.evaluate(
        [{"narratives": ["a"]}], [{"narratives": ["A"]}], codebook="book.yaml"
    )
    assert scores.overall["narratives"].scores["f1_avg"].value == 0


def test_the_semeval_ids_come_from_the_names():
    techniques = Codebook.load(ROOT / "examples" / "semeval2021.yaml").techniques
    assert len(techniques) == 20
    assert all(t.id == re.sub(r"[\W_]+", "_", t.name.lower()).strip("_") for t in techniques)
    assert {"flag_waving", "glittering_generalities_virtue"} <= {t.id for t in techniques}


@pytest.mark.parametrize("section", ["techniques", "narratives"])
def test_a_bare_label_works_at_once_on_a_model_that_says_yes_to_everything(section):
    class Eager(Scripted):
        def ask(self, brief, queries):
            return [
                diplolens.Reply(
                    tuple(5.0 if "cats" in query.text else 2.0 for _ in query.questions)
                )
                for query in queries
            ]

    Path("book.yaml").write_text(f"{section}: [{{name: Pets, description: Mentions pets.}}]")
    source = write_jsonl(
        "in.jsonl", [{"text": "We love all our cats."}, {"text": "We are closed."}]
    )
    diplolens.label(source, "out.jsonl", settings=Settings(model=Eager(), codebook="book.yaml"))
    assert [row[section] for row in read_jsonl("out.jsonl")] == [["pets"], []]


def test_a_real_model_labels_with_the_example_codebook_and_is_shown_its_examples(small_model):
    settings = Settings(model=small_model, codebook=NORLAND)
    summary = diplolens.label(norland_posts(), "out.jsonl", settings=settings)
    assert summary.complete
    for row in read_jsonl("out.jsonl"):
        assert (row["actor"], row["propaganda"]) == ("NL", None)
        assert [*row["probabilities"]] == ["peacemaker", "green", "besieged"]
    query = "SELECT text FROM calls, json_each(prompt) JOIN texts ON texts.id = value"
    with Run.open(summary.run) as run:
        prompts = "".join(text for (text,) in run.database.execute(query))
    assert all(x in prompts for label in Codebook.load(NORLAND).labels for x in label.examples)


@pytest.mark.parametrize(("section", "label"), [("techniques", "doubt"), ("narratives", "CH1")])
def test_an_edited_label_loses_its_weights_and_the_others_keep_theirs(section, label):
    def redefine(book):
        next(x for x in book[section] if x["id"] == label).update(description="Mentions visas.")

    book = edited(redefine)
    diplolens.label(EXAMPLES, "before.jsonl", settings=Settings(model=Scripted()))
    model = Scripted(Oracle({POSTS[4]["text"]: [label]}, book))
    run = diplolens.label(
        EXAMPLES, "after.jsonl", settings=Settings(model=model, codebook="book.yaml")
    ).run
    before, after = read_jsonl("before.jsonl"), read_jsonl("after.jsonl")
    assert [row["id"] for row in after if label in row[section]] == [POSTS[4]["id"]]
    assert "encoder" not in sources(run, label)
    assert all("encoder" in sources(run, kept) for kept in ("loaded_language", "CH2"))
    assert [row["probabilities"].get("CH2") for row in before] == pytest.approx(
        [row["probabilities"].get("CH2") for row in after]
    )
    run = diplolens.label(EXAMPLES, settings=Settings(effort="fast", codebook="book.yaml")).run
    assert sources(run, label) == {"embedding"}


def test_an_added_technique_needs_no_leave_from_the_trained_ones():
    book = edited(lambda b: b["techniques"].append({"name": "Notice", "description": "Closes."}))
    model = Scripted(Oracle({POSTS[4]["text"]: ["notice"]}, book))
    diplolens.label(EXAMPLES, "out.jsonl", settings=Settings(model=model, codebook="book.yaml"))
    row = read_jsonl("out.jsonl")[4]
    assert (row["propaganda"], row["techniques"]) == (True, ["notice"])
