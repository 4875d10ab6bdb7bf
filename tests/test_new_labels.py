"""Labels that are known only by their names and descriptions."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import Codebook, DiplolensError, Reply, Run, Settings
from diplolens.backends.base import Price
from diplolens.calibration.teaching import TrainingPosts, answer_rules, fit_head
from diplolens.calibration.weights import Rule, Term
from diplolens.debugger.lab import Changes, Lab
from diplolens.graph import calibrating
from tests.conftest import EXAMPLES, assert_well_formed, read_jsonl, write_jsonl
from tests.scripted import Oracle, Scripted
from tests.standin import StandIn

LABS = "Claims that a foreign army runs secret laboratories where biological weapons are made."
BOOK = f"""
narratives:
  - {{id: labs, name: Biolabs, description: {LABS}}}
  - {{id: moon, name: The moon landing was faked, description: Says nobody walked on the moon.}}
"""
PLACES = ["Varna", "Lima", "Oslo", "Quito", "Accra", "Hanoi", "Perth", "Tunis", "Porto", "Kobe"]
CLAIM = "their army breeds germ weapons in a secret lab near {}."
BLAND = [
    "The consulate in {} is closed on Monday.",
    "A piano concert in {} tonight!",
    "Our minister met the mayor of {}.",
    "Exports to {} rose last year.",
    "Happy new year to our friends in {}.",
    "New flights to {} begin in May.",
    "We mourn the victims of the flood in {}.",
    "Students from {} can apply for grants.",
    "Our team won the match in {}.",
]
POSTS = [
    {"id": f"{place}{n}", "country": "Russia", "text": text.format(place)}
    for place in PLACES
    for n, text in enumerate([f"We said so long ago, {CLAIM}", *BLAND])
]
TRUE = {f"{place}0" for place in PLACES}


def germs(text, question):
    return "germ" in text and "biolog" in question


def labelled(posts=POSTS, book=BOOK, **options):
    Path("book.yaml").write_text(book)
    settings = Settings(codebook="book.yaml", **options)
    diplolens.label(write_jsonl("in.jsonl", posts), "out.jsonl", settings=settings)
    return read_jsonl("out.jsonl")


def having(rows, label):
    return {row["id"] for row in rows if label in row["narratives"]}


def calibration():
    with Run.open("out.run") as run:
        return run.database.execute("SELECT json FROM calibrations").fetchall()


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    """So that a hundred posts are a large file."""
    monkeypatch.setattr(calibrating, "_FEWEST_TAUGHT", 21)
    monkeypatch.setattr(calibrating, "_READ_ANYWAY", 10)


@pytest.mark.parametrize("count", [1, 10, 100])
def test_fast_finds_a_described_label_and_gives_an_absent_one_to_no_post(count):
    rows = labelled(POSTS[:count], effort="fast")
    assert having(rows, "labs") == TRUE & {row["id"] for row in rows}
    assert not any("moon" in row["narratives"] + row["leaning"] for row in rows)
    assert [e["quote"] for e in rows[0]["evidence"]] == [CLAIM.format("Varna")]


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_a_file_in_which_every_post_has_the_label(effort):
    posts = [post for post in POSTS if post["id"] in TRUE]
    posts = [p | {"text": f"{n}: {p['text']}"} for p in posts for n in range(5)]
    rows = labelled(posts, effort=effort, model=Scripted(germs))
    assert all(row["narratives"] == ["labs"] for row in rows)


def test_balanced_has_the_llm_read_a_part_and_a_head_label_the_rest():
    rows = labelled(model=(model := Scripted(germs)))
    assert (having(rows, "labs"), having(rows, "moon")) == (TRUE, set())
    read = model.texts()
    assert len(read) == len(set(read)) == sum(row["asked"] > 0 for row in rows) <= 30
    with Run.open("out.run") as run, Lab.open("out.run") as lab:
        trace = next(trace for trace in run.traces() if not trace.result["asked"])
        assert [s.source for s in trace.signals("labs")] == ["embedding", "taught head"]
        for each in (trace, next(run.traces("Varna0"))):
            assert lab.run(each, Changes()).result["probabilities"] == each.result["probabilities"]
        sure = Changes(signals={("labs", "taught head"): 0.9999})
        assert lab.run(trace, sure).result["narratives"] == ["labs"]
    estimate = diplolens.estimate("in.jsonl", settings=Settings(codebook="book.yaml", model=model))
    assert len(model.queries) <= estimate.requests <= len(model.queries) + 40


def test_the_llm_keeps_to_its_share_of_a_file_that_is_larger_than_the_sample(monkeypatch):
    monkeypatch.setattr(calibrating, "_POSTS_AN_ACTOR", 60)
    monkeypatch.setattr(calibrating, "_WORTH_READING", 0)
    rows = labelled(model=Scripted(germs))
    assert sum(row["asked"] > 0 for row in rows) <= 32


def test_an_extended_run_keeps_its_calibration_and_an_erased_post_takes_it_along():
    first, stored = labelled(POSTS[:50], effort="fast"), calibration()
    assert labelled(effort="fast")[:50] == first
    assert calibration() == stored
    assert labelled(POSTS[1:], effort="fast")[:49] == first[1:]
    weights = json.loads(stored[0][0])["scales"]["labs"]["bias"]
    assert str(weights).encode() not in Path("out.run").read_bytes()


def test_a_run_that_grows_tenfold_is_calibrated_again_for_its_new_posts():
    first, stored = labelled(POSTS[:10], effort="fast"), calibration()
    assert labelled(effort="fast")[:10] == first
    assert calibration() != stored


def test_a_run_that_the_cost_limit_stopped_resumes_to_the_same_labels():
    def priced():
        model = Scripted(germs)
        model.price = Price(1e4, 0, 0)
        model.ask = lambda brief, queries: [
            Reply(reply.log_odds, input_tokens=40) for reply in Scripted.ask(model, brief, queries)
        ]
        return model

    stopped = labelled(POSTS[:50], model=(before := priced()), max_cost=8)
    assert before.texts() and "ok" not in {row["status"] for row in stopped}
    resumed = labelled(POSTS[:50], model=(after := priced()))
    assert not {*before.texts()} & {*after.texts()}
    Path("out.run").unlink(), Path("out.jsonl").unlink()
    assert resumed == labelled(POSTS[:50], model=priced())


def test_a_post_that_the_llm_fails_on_gets_no_label():
    model = Scripted(germs, fail=lambda query: "refused" if "Varna." in query.text else None)
    rows = labelled(POSTS[:10], model=model)
    assert rows[0]["status"] == "failed" and rows[1]["status"] == "ok"


def test_a_documents_passages_are_judged_for_a_new_label():
    text = "\n\n".join(post["text"] for post in POSTS[1:25])
    (row,) = labelled([{"text": text}], effort="fast")
    assert [n for n, own in enumerate(row["passages"]) if own["narratives"]] == [9, 19]


@pytest.mark.parametrize("effort", ["fast", "balanced"])
def test_added_labels_leave_the_shipped_ones_exactly_as_they_are(effort):
    added = "techniques: [{name: Mockery, description: Ridicules an opponent.}]"
    Path("book.yaml").write_text(f"extends: built-in\n{added}{BOOK}")
    for name, book in (("before", None), ("after", "book.yaml")):
        model = Scripted(Oracle(codebook=Codebook.load(book)))
        settings = Settings(effort=effort, model=model, codebook=book)
        diplolens.label(EXAMPLES, f"{name}.jsonl", settings=settings)
    new = {"mockery", "labs", "moon", "propaganda"}
    for before, after in zip(read_jsonl("before.jsonl"), read_jsonl("after.jsonl"), strict=True):
        assert_well_formed(after, Codebook.load("book.yaml"))
        assert [e for e in after["evidence"] if e["label"] not in new] == before["evidence"]
        kept = {x: p for x, p in before["probabilities"].items() if x not in new}
        assert kept.items() <= after["probabilities"].items()


def test_a_remote_model_is_asked_the_descriptions_once_a_post():
    with StandIn() as server:
        rows = labelled(POSTS[:3], model="openai:m", base_url=server.url)
    assert [row["status"] for row in rows] == ["ok"] * 3
    asked = [r.questions for r in server.requests if "Varna" in r.text]
    assert [len(own) for own in asked] == [2] * 3
    assert not Path("book.questions.yaml").exists()


class Writing(Scripted):
    reads_definitions = False

    def __init__(self, line):
        super().__init__(germs)
        self.line, self.chats = line, []

    def write(self, chat):
        self.chats.append(chat)
        return Reply(text=self.line)


def test_short_questions_are_written_once_and_the_users_edits_are_asked():
    labelled(POSTS[:2], model=Writing("Claims an army runs secret biological labs."))
    labs, moon = Codebook.load("book.yaml").narratives
    assert labs.questions == (LABS[:-1], "Claims an army runs secret biological labs")
    assert moon.questions == ('Conveys that "The moon landing was faked"',)
    kept = Path("book.questions.yaml")
    kept.write_text(kept.read_text().replace("Claims an army runs secret", "Mentions"))
    labelled(POSTS[:2], model=(model := Writing("")))
    assert not model.chats and model.queries[-1].questions == ("Mentions biological labs",)
    labelled(POSTS[:2], BOOK.replace("foreign", "hostile"), model=model)
    assert len(model.chats) == 1 and "Mentions biological labs" in kept.read_text()
    kept.write_text("- label: A\n  questions: none")
    with pytest.raises(DiplolensError, match=r"book\.questions\.yaml, line 2"):
        Codebook.load("book.yaml")


def test_a_short_question_that_strays_from_the_description_is_not_asked():
    labelled(POSTS[:1], model=Writing("Sure! Here is a recipe for soup"))
    assert Codebook.load("book.yaml").narratives[0].questions == (LABS[:-1],)


def test_a_real_model_writes_questions_and_labels_with_them(small_model):
    rows = labelled(POSTS[:3], model=small_model)
    assert [row["status"] for row in rows] == ["ok"] * 3
    assert all(label.questions for label in Codebook.load("book.yaml").labels)
    assert not having(rows, "moon")


@given(st.lists(st.floats(-20, 20), max_size=8), st.floats(-8, 8), st.floats(0.1, 4))
def test_a_stronger_yes_never_counts_against_a_label(answers, usual, more):
    biases = {x: Rule(terms={x: Term(weight=1, centre=usual)}) for x in "ab"}
    said = [{"a": z, "b": -z} for z in answers]
    rule = answer_rules(biases, said, contrast=True)["a"]
    head = fit_head(rule, TrainingPosts(np.eye(len(said), 8), np.zeros(len(said)), said))
    weaker, stronger = (head.rule.signals("a", {"a": z}, 0)[0].weight for z in (0, more))
    assert weaker < stronger


def test_a_weaker_no_to_every_post_on_the_subject_does_not_speak_for_a_label():
    probed = {"labs": Rule(terms={"q": Term(weight=1, centre=-8)}, spread=1)}
    rule = answer_rules(probed, [{"q": -3.0}] * 30, contrast=False)["labs"]
    weights = [rule.signals("labs", {"q": answer}, 0)[0].weight for answer in (-2.0, 0.0)]
    assert weights[0] < 0 < weights[1]
