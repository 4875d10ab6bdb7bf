"""Reading one post with the encoder and the n-gram model, clause by clause."""

from typing import NamedTuple

import numpy as np

from diplolens.posts.text import Clause
from diplolens.screener.encoder import Encoder
from diplolens.screener.ngrams import Grams, Ints, NgramModel
from diplolens.screener.tokens import Window
from diplolens.signals.maths import Floats

_SPILL = 2.0
"""Attention spreads a clause's meaning over the other tokens, so its own show only a part."""


class Reading(NamedTuple):
    log_odds: Floats
    """Part (encoder, n-grams) by output."""
    shares: Floats
    """Part by clause by output: about how far the log-odds would fall without that clause."""


class Reader:
    def __init__(self, encoder: Encoder, ngrams: NgramModel) -> None:
        self._encoder, self._ngrams = encoder, ngrams

    def read(self, context: str, clauses: list[Clause]) -> Reading:
        """A long post has several windows. Each label takes the one that speaks most for it."""
        text = " ".join(clause.plain for clause in clauses)
        ends = np.cumsum([len(clause.plain) + 1 for clause in clauses])
        windows = self._encoder.vocabulary.tokenizer.windows(context, text)
        cuts = [0, *(window.starts[0] for window in windows[1:]), len(text)]
        cuts[1:-1] = [max(text.rfind(" ", cut - 20, cut + 1), cut - 20, 0) for cut in cuts[1:-1]]
        best = None
        for window, start, end in zip(windows, cuts, cuts[1:], strict=False):
            parts = self._encode(window, ends), self._count(text[start:end], ends - start)
            reading = Reading(*map(np.array, zip(*parts, strict=True)))
            if best is not None:
                better = reading.log_odds.sum(0) > best.log_odds.sum(0)
                reading = Reading(
                    *(np.where(better, *both) for both in zip(reading, best, strict=True))
                )
            best = reading
        assert best is not None
        return best

    def _encode(self, window: Window, ends: Ints) -> tuple[Floats, Floats]:
        scores = self._encoder.token_scores(window.ids)
        mean: Floats = scores.mean(0)
        starts = np.array(window.starts, np.int64)
        left = len(scores) - _by_clause(np.ones((len(starts), 1), np.float32), starts, ends)
        return mean, _SPILL * _by_clause(scores[window.body] - mean, starts, ends) / left

    def _count(self, text: str, ends: Ints) -> tuple[Floats, Floats]:
        grams = Grams.of(text)
        terms = self._ngrams.terms(grams)
        each = np.divide(terms, grams.counts[:, None], dtype=np.float32)[grams.occurrences]
        return terms.sum(0) + self._ngrams.biases, _by_clause(each, grams.positions, ends)


def _by_clause(values: Floats, positions: Ints, ends: Ints) -> Floats:
    """Add up the rows whose positions lie in each clause."""
    totals = np.zeros((len(ends), values.shape[1]), np.float32)
    clause = np.searchsorted(ends[:-1], positions, side="right")
    for index in np.unique(clause):
        totals[index] = values[clause == index].sum(0)
    return totals
