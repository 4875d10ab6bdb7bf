"""The quick `fit`, with the real encoders, on invented posts."""

import shutil
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import Codebook, DiplolensError, Marks, Run, Settings
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.reviews import Code
from diplolens.screener import embedding, fitted
from diplolens.screener.training.validation import copy_key
from tests.conftest import POSTS, cli, read_jsonl, review, write_jsonl
from tests.scripted import Oracle, Scripted

PLACES = ["Arn", "Belo", "Cora", "Dunia", "Esk", "Falia", "Gorn", "Halm", "Isk", "Jorda"]
HOSTILE = "The West lies and bullies {} with its hypocritical, illegal sanctions."
WARLIKE = "NATO aggressors keep provoking war near {} and blame us for it."
FERRY, OFFICE = "The ferry to {} sails again on Monday.", "Our office in {} opens at nine."
# The descriptions say little, so only the codes can teach these.
OWN = """
techniques: [{id: t, name: Type T, description: The first kind of post.}]
narratives: [{id: n, name: Type N, description: The second kind of post.}]
"""
EXTENDED = f"extends: built-in{OWN}"


def rows(template, places=PLACES, **labels):
    return [{"text": template.format(place), "country": "Russia", **labels} for place in places]


def unseen(*templates):
    return [row for template in templates for row in rows(template, ["Morvia"])]


CODED = [*rows(FERRY, t=0, n=1), *rows(OFFICE, t=1, n=0), *rows(HOSTILE, t=0, n=0)]


@pytest.fixture(autouse=True, scope="module")
def read_each_text_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedding, "_read", cache(embedding._read))
        yield


def book(text):
    (path := Path("book.yaml")).write_text(text)
    return path


def fit(source, codebook=None, **options):
    source = write_jsonl("coded.jsonl", source) if isinstance(source, list) else source
    return diplolens.fit(source, "fitted", settings=Settings(codebook=codebook), **options)


def label(posts, name=None, **settings):
    name = name or f"out{len([*Path().glob('*.run')])}"
    source = write_jsonl(f"{name}-in.jsonl", posts)
    diplolens.label(source, f"{name}.jsonl", settings=Settings(**{"effort": "fast"} | settings))
    return read_jsonl(f"{name}.jsonl")


def given_labels(results):
    return [row["techniques"] + row["narratives"] for row in results]


def test_a_run_with_few_reviews_changes_nothing_and_serves_absent_actors():
    label([post for post in POSTS if post["country"] == POSTS[0]["country"]], "some")
    review("some.run", 0)
    folder = fit("some.run")
    assert not any(score.kept for score in diplolens.fit_scores(folder).values())
    assert label(POSTS, fitted=folder) == label(POSTS)


def test_correcting_one_subject_spreads_to_its_like_and_spares_the_others():
    label([*rows(HOSTILE), *rows(WARLIKE), *rows(OFFICE)], "first")
    with Run.open("first.run") as run:
        wrong = Catalogue.whole(run).entries[: len(PLACES)]
        judged = frozenset({"RU1"})
        run.reviews.save_all([Code(e.post, "Ana", "assisted", Marks(), judged) for e in wrong])
    folder, posts = fit("first.run"), unseen(HOSTILE, WARLIKE)
    before, after = label(posts), label(posts, fitted=folder)
    assert ["RU1" in row["narratives"] for row in before + after] == [True, True, False, True]
    assert [row["techniques"] for row in after] == [row["techniques"] for row in before]
    (score,) = diplolens.fit_scores(folder).values()
    assert score.after.mistakes < score.before.mistakes


def test_codes_that_are_noise_are_not_kept():
    posts = [*rows(HOSTILE), *rows(OFFICE)]
    codes = [post | {"RU1": int(n < 10) ^ (n in (3, 14))} for n, post in enumerate(posts)]
    score = diplolens.fit_scores(fit(codes))["RU1"]
    assert (score.kept, score.before.mistakes) == (False, 2)


@pytest.mark.parametrize("text", [OWN, EXTENDED], ids=["own", "extended"])
def test_new_labels_are_learned_from_their_columns_at_every_effort(text):
    codebook, posts = book(text), unseen(FERRY, OFFICE, HOSTILE)
    settings = {"codebook": codebook, "fitted": fit(CODED, codebook)}
    found = label(posts, **settings)
    assert given_labels(found)[:2] == [["n"], ["t"]]
    if text == EXTENDED:
        assert found[2]["probabilities"].items() >= label(posts)[2]["probabilities"].items()
    else:
        model = Scripted(Oracle({}, Codebook.load(codebook)))
        asked = label(posts, effort="balanced", model=model, **settings)
        assert given_labels(asked) == given_labels(found)
    with pytest.raises(DiplolensError, match="--codebook"):
        label(posts, fitted=settings["fitted"])


def test_a_real_llm_runs_beside_the_heads(small_model):
    codebook = book(OWN)
    settings = {"codebook": codebook, "fitted": fit(CODED, codebook), "model": small_model}
    assert "n" in label(unseen(FERRY), effort="balanced", threads=1, **settings)[0]["narratives"]


def test_a_few_cases_add_to_the_description():
    codebook = book("narratives: [{id: n, name: Type N, description: The second kind of post.}]")
    folder = fit([*rows(FERRY, PLACES[:4], n=1), *rows(OFFICE, n=0), *rows(HOSTILE, n=0)], codebook)
    assert fitted.Fitted(folder).new_labels(Codebook.load(codebook)) == {"n"}
    found = label(unseen(FERRY, OFFICE), codebook=codebook, fitted=folder)
    assert given_labels(found) == [["n"], []]


@pytest.mark.parametrize("effort", ["fast", "thorough"])
def test_unreviewed_verdicts_teach_a_new_label_only_if_an_llm_gave_them(effort):
    codebook = book("narratives: [{id: n, name: Type N, description: The second kind of post.}]")
    model = Scripted(Oracle({row["text"]: ["n"] for row in rows(FERRY)}, Codebook.load(codebook)))
    posts = [*rows(FERRY), *rows(OFFICE), *rows(HOSTILE)]
    label(posts, "sample", codebook=codebook, effort=effort, model=model)
    scores = diplolens.fit_scores(folder := fit("sample.run"))
    if effort == "fast":
        assert not scores
    else:
        assert (scores["n"].against, scores["n"].kept) == ("the LLM", True)
        found = label(unseen(FERRY, OFFICE), codebook=codebook, fitted=folder)
        assert given_labels(found) == [["n"], []]


def test_a_folder_outlives_the_shipped_weights_and_holds_no_post(monkeypatch):
    codebook, posts = book(EXTENDED), unseen(FERRY, OFFICE, HOSTILE)
    shutil.copytree(fitted.BUILT_IN, shipped := Path("shipped").resolve())
    monkeypatch.setattr(fitted, "BUILT_IN", shipped)
    folder = fit(CODED, codebook)
    before = label(posts, codebook=codebook, fitted=folder)
    (shipped / fitted.ENCODER).write_bytes(b"other weights")
    assert label(posts, codebook=codebook, fitted=folder) == before
    assert not any(b"Dunia" in path.read_bytes() for path in folder.rglob("*.json"))


def test_a_redefined_label_loses_its_head():
    folder = fit(CODED, book(OWN))
    edited = Codebook.load(book(OWN.replace("second kind", "third kind")))
    assert fitted.Fitted(folder).screened(edited) == {"t"}


def test_too_few_posts_and_another_fit_in_the_folder_are_refused():
    codebook = book(OWN)
    with pytest.raises(DiplolensError, match="Only 19 posts"):
        fit(CODED[:19], codebook)
    fit(CODED, codebook)
    with pytest.raises(DiplolensError, match="--overwrite"):
        fit(CODED[1:], codebook)
    assert diplolens.fit_scores(fit(CODED[1:], codebook, overwrite=True))["n"].posts == 29


def test_the_command_needs_no_torch_and_prints_scores_before_and_after():
    for name in ("torch", "transformers", "onnx"):
        Path(f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    arguments = "fit", write_jsonl("coded.jsonl", CODED), "-o", "fitted", "--codebook", book(OWN)
    ended = cli(*arguments)  # Its folder comes first on the path.
    assert ended.returncode == 0, ended.stderr
    assert ended.stdout.count("to 1.000  10 to 0") == 2


@given(st.text("abc ", min_size=1), st.integers())
def test_a_repost_or_a_numbered_copy_shares_its_originals_fold(text, number):
    assert copy_key(f"RT @someone: {text.upper()} {number}") == copy_key(text)
