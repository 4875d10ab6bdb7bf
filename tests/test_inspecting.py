"""Experiments, `diff`, `graph` and reviews, from Python and the command line."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import Changes, DiplolensError, Lab, Layout, Marks, Run, Settings
from diplolens.codebook.schema import BUILT_IN
from diplolens.runs.store.reviews import Review
from diplolens.screener.training.examples import read_examples
from tests.conftest import EXAMPLES, POSTS, ROOT, cli, read_jsonl, review, write_jsonl
from tests.scripted import CODEBOOK, Oracle, Scripted

FAST = Settings(effort="fast")
VISA = POSTS[4]


def labelled(name, **settings):
    return diplolens.label(EXAMPLES, run=name, settings=Settings(**settings)).run


def test_an_experiment_with_no_change_gives_the_stored_verdict_and_needs_no_model():
    run = labelled("a.run", model=Scripted())
    with Run.open(run) as stored, Lab.open(run) as lab:
        for trace in stored.traces():
            again = lab.run(trace, Changes())
            assert again.steps[:2] == trace.steps[:2]
            assert all(
                again.result.get(x) == trace.result.get(x) for x in stored.formatter().fields
            )


def test_an_overridden_answer_a_reworded_question_and_another_model_each_change_the_verdict():
    model = Scripted()
    run = labelled("a.run", effort="thorough", model=model, screener=False)
    questions = CODEBOOK.narratives[0].checklist
    with Run.open(run) as stored, Lab.open(run, Settings(model=model)) as lab:
        trace = next(stored.traces(VISA["id"]))
        assert trace.result["narratives"] == []
        model.judge = lambda text, question: question.startswith("Mentions visas")
        for changes in (
            Changes(signals={("CH1", question): 0.999 for question in questions}),
            Changes(questions={q: f"Mentions visas {n}" for n, q in enumerate(questions)}),
            Changes(model=Scripted(Oracle({VISA["text"]: ["CH1"]}), "other")),
        ):
            assert lab.run(trace, changes).result["narratives"] == ["CH1"]


def test_an_experiment_does_not_use_a_model_that_only_the_run_names():
    run = labelled("a.run", model=Scripted())
    with Run.open(run) as stored, Lab.open(run) as lab:
        changes = Changes(questions={CODEBOOK.techniques[0].checklist[0]: "Is new"})
        with pytest.raises(DiplolensError, match="needs a new answer from scripted"):
            lab.run(next(stored.traces()), changes)


def test_diff_names_the_labels_and_the_signals_that_changed():
    first = labelled("a.run", effort="thorough", model=Scripted(), screener=False)
    model = Scripted(Oracle({VISA["text"]: ["CH1"]}), "other")
    second = labelled("b.run", effort="thorough", model=model, screener=False)
    found = diplolens.diff(first, second)
    assert (found.compared, found.changed, found.gained, found.lost) == (20, 1, {"CH1": 1}, {})
    assert found.settings["extractor model"] == ("scripted", "other")
    (change,) = found.posts[0].changes
    assert {cause.source for cause in change.causes} == {*CODEBOOK.narratives[0].checklist}
    assert "CH1: no → yes" in cli("diff", first, second).stdout
    assert json.loads(cli("diff", first, second, "--json").stdout)["posts"][0]["id"] == VISA["id"]
    assert diplolens.diff(first, first).changed == 0


def test_the_graph_is_drawn_from_the_codebook():
    drawn = cli("graph").stdout
    assert all(part in drawn for part in ("7 detectors", "24 extractors", "adjudicator"))
    assert "peacemaker" in diplolens.draw_graph(ROOT / "examples" / "norland.yaml", mermaid=True)


def test_reviews_feed_exports_evaluate_and_fit():
    run = labelled("a.run", effort="fast")
    with pytest.raises(DiplolensError, match="no reviews"):
        diplolens.evaluate(run)
    review(run, 4, "doubt", "CH1")
    review(run, 14)
    for name in ("out.jsonl", "out.csv", "out.parquet", "out.xlsx"):
        diplolens.export(run, name)
        scores = diplolens.evaluate(name)
        assert (scores.posts, scores.labels["CH1"].support, scores.labels["CH1"].f1) == (2, 1, 0)
        assert scores.overall == diplolens.evaluate(run).overall
    row = read_jsonl("out.jsonl")[4]
    assert (row["propaganda"], row["techniques"], row["model_techniques"]) == (True, ["doubt"], [])
    examples = read_examples([run], CODEBOOK, Layout())
    assert len(examples) == len(POSTS)
    assert [examples[4].targets(CODEBOOK)[label] for label in ("doubt", "CH1", "CH2")] == [1, 1, 0]


def test_a_review_outlasts_a_new_order_and_is_dropped_only_for_a_redefined_label():
    run = labelled("a.run", effort="fast")
    review(run, 4, "doubt", "CH1")
    book = BUILT_IN.read_text("utf-8").replace(CODEBOOK.narratives[0].name, "Something else")
    Path("book.yaml").write_text(book, "utf-8")
    settings = Settings(model=Scripted(), codebook="book.yaml")
    diplolens.label(write_jsonl("in.jsonl", POSTS[::-1]), "out.jsonl", run=run, settings=settings)
    row = read_jsonl("out.jsonl")[-5]
    assert (row["review"], row["techniques"], row["narratives"]) == ("partial", ["doubt"], [])


SETS = st.frozensets(st.sampled_from("abcd"))


@given(SETS, SETS, SETS)
def test_a_reviewer_decides_what_they_saw_and_the_model_the_rest(reviewer, model, judged):
    marks, _ = Review(Marks(reviewer), judged).over(Marks(model), "abcd")
    assert all((x in marks.yes) == (x in (reviewer if x in judged else model)) for x in "abcd")
