"""`similar`: the posts of a run that are closest in meaning to one of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from diplolens.errors import DiplolensError, explained
from diplolens.posts.text import plain
from diplolens.runs.store.embeddings import RunEmbeddings
from diplolens.runs.store.run import Run
from diplolens.screener.embedding import DIMENSIONS, EmbeddingStore, embed
from diplolens.screener.ngrams import Ints
from diplolens.settings import Settings
from diplolens.terminal import in_chunks

_SHORTLIST_POSTS, _SHORTLIST_CHARACTERS = 500, 200_000
"""About how much one search embeds."""
_ROUNDS, _FEEDBACK_POSTS, _FEEDBACK_WEIGHT = 5, 10, 0.2
_CHUNK = 512
_TERM = r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]{2,}"
"""A word, or one Chinese or Japanese character."""


@dataclass(frozen=True)
class SimilarPost:
    id: str
    similarity: float
    """The cosine of the two embeddings."""
    text: str
    account: str | None
    actor: str | None
    techniques: list[str]
    narratives: list[str]
    copies: list[str]
    """The ids of the later rows that have the same text, links aside."""


class SimilarityIndex:
    """Searches distinct plain texts. Those without a stored embedding go through a shortlist."""

    def __init__(self, texts: Iterable[str], store: EmbeddingStore, threads: int) -> None:
        self._texts, self._threads = [*filter(None, dict.fromkeys(texts))], threads
        self._vectors = np.zeros((len(self._texts), DIMENSIONS), np.float32)
        self._embedded = np.zeros(len(self._texts), bool)
        for start in range(0, len(self._texts), _CHUNK):
            chunk = self._texts[start : start + _CHUNK]
            stored = store.recall_embeddings(chunk)
            self._embed(np.flatnonzero([text in stored for text in chunk]) + start, store)

    def embed_all(self, store: EmbeddingStore, *, progress: bool) -> None:
        missing = np.flatnonzero(~self._embedded).tolist()
        for rows in in_chunks("Embedding", missing, _CHUNK, progress):
            self._embed(np.array(rows), store)

    def nearest(self, text: str, count: int) -> dict[str, float]:
        """The text itself and the `count` that are closest to it, in order, with their cosines."""
        if not text:
            raise DiplolensError("That post has no words to compare.")
        query = self._texts.index(text)
        self._embed(np.array([query]))
        length = sum(map(len, self._texts)) // len(self._texts)
        shortlist = max(count, min(_SHORTLIST_POSTS, _SHORTLIST_CHARACTERS // length))
        if (~self._embedded).sum() <= shortlist:
            self._embed(np.flatnonzero(~self._embedded))
        for _ in range(0 if self._embedded.all() else _ROUNDS):
            self._embed(self._sharing_words(query)[: -(-shortlist // _ROUNDS)])
        rows = self._ranked(query)[: count + 1]
        cosines = (self._vectors[rows] @ self._vectors[query]).tolist()
        return {self._texts[row]: round(own, 3) for row, own in zip(rows, cosines, strict=True)}

    def _embed(self, rows: Ints, store: EmbeddingStore | None = None) -> None:
        rows = rows[~self._embedded[rows]]
        self._vectors[rows] = embed([self._texts[row] for row in rows], self._threads, store)
        self._embedded[rows] = True

    def _ranked(self, query: int) -> Ints:
        """The embedded rows, from the query itself to the farthest."""
        cosines = self._vectors @ self._vectors[query]
        cosines[query] = np.inf
        order = np.argsort(-cosines, kind="stable")
        return order[self._embedded[order]]

    def _sharing_words(self, query: int) -> Ints:
        """The rows still to embed, by the words that they share with the closest found so far."""
        best = self._ranked(query)[: _FEEDBACK_POSTS + 1]
        weights = np.where(best == query, 1, _FEEDBACK_WEIGHT)
        order: Ints = np.argsort(-(self._terms @ (self._terms[best].T @ weights)), kind="stable")
        return order[~self._embedded[order]]

    @cached_property
    def _terms(self) -> Any:
        """A sparse row of TF-IDF for each text."""
        from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

        counter = HashingVectorizer(token_pattern=_TERM, alternate_sign=False, norm=None)
        return TfidfTransformer(sublinear_tf=True).fit_transform(counter.transform(self._texts))


def similar(
    run: str | Path,
    id: str,
    *,
    limit: int = 20,
    exact: bool = False,
    settings: Settings | None = None,
) -> list[SimilarPost]:
    """The posts that are most like the first with this id, the closest first.

    `exact` embeds every post, and keeps the embeddings in the run file for later searches.
    """
    settings = settings or Settings()
    if limit < 1:
        raise DiplolensError("The limit must be 1 or more.")
    with explained(), Run.open(run) as stored:
        rows, query = defaultdict[str, list[tuple[int, str]]](list), None
        for position, own, text in stored.select("r.position, r.id, p.text", "ORDER BY 1"):
            copies = rows[key := plain(text)]
            if query is None and own == id:
                query = key
            else:
                copies.append((position, own))
        if query is None:
            raise DiplolensError(f"{run} has no post with the id {id}.")
        index = SimilarityIndex(rows, RunEmbeddings(stored.database), settings.threads)
        if exact:
            index.embed_all(RunEmbeddings(stored.database, stored.path), progress=settings.progress)
        found = [(rows[t], cosine) for t, cosine in index.nearest(query, limit).items() if rows[t]]
        return [_described(stored, *pair) for pair in found[:limit]]


def _described(run: Run, rows: list[tuple[int, str]], similarity: float) -> SimilarPost:
    result = run.trace_at(rows[0][0]).result
    return SimilarPost(
        result["id"],
        similarity,
        result["text"],
        result["account"],
        result.get("actor"),
        result.get("techniques", []),
        result.get("narratives", []),
        [id_ for _, id_ in rows[1:]],
    )
