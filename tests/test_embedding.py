"""The untuned encoder's embeddings, and keeping them in a run."""

import numpy as np
import pytest

import diplolens
from diplolens import Run, Settings
from diplolens.runs.store.embeddings import RunEmbeddings
from diplolens.screener import embedding
from diplolens.screener.embedding import embed
from tests.conftest import numbered, write_jsonl

TEXTS = [
    "The sanctions will leave Europe without gas this winter.",
    "Las sanciones dejarán a Europa sin gas este invierno.",
    "Our embassy hosts a piano concert on Friday.",
    "",
    "A very long speech. " * 100,
]


def test_a_translation_lies_closer_than_another_subject():
    english, spanish, other, *_ = rows = embed(TEXTS)
    assert np.linalg.norm(rows, axis=1) == pytest.approx(1, abs=1e-3)
    assert english @ spanish > english @ other + 0.2


def test_an_embedding_depends_on_no_other_text_and_on_no_link():
    together = embed(TEXTS, threads=2)
    assert (embed([f"{TEXTS[2]} https://t.co/x"]) == together[2]).all()
    assert embed([]).shape == (0, embedding.DIMENSIONS)


def test_a_run_keeps_embeddings_until_their_post_leaves(monkeypatch):
    posts, settings = numbered(3), Settings(effort="fast")
    path = diplolens.label(write_jsonl("in.jsonl", posts), settings=settings).run
    texts = [post["text"] for post in posts]
    with Run.open(path) as run:
        first = embed(texts, store=RunEmbeddings(run.database, path))
        monkeypatch.setattr(embedding, "_read", None)
        assert (embed(texts, store=RunEmbeddings(run.database)) == first).all()
    diplolens.label(write_jsonl("in.jsonl", posts[1:]), settings=settings)
    kept = [row.astype("<f2").tobytes() in path.read_bytes() for row in first]
    assert kept == [False, True, True]
