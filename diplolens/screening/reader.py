"""Reading one post with the encoder and the n-gram model, clause by clause."""

from typing import NamedTuple

import numpy as np

from diplolens.screening.encoder import Encoder
from diplolens.screening.ngrams import Grams, Ints, NgramModel
from diplolens.screening.tokens import Window
from diplolens.signals.maths import Floats
from diplolens.signals.text import Clause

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
        mean = scores.mean(0)
        member = _membership(np.array(window.starts), ends)
        left = len(scores) - member.sum(1, keepdims=True)
        shares: Floats = _SPILL * member @ (scores[window.body] - mean) / left
        return mean, shares

    def _count(self, text: str, ends: Ints) -> tuple[Floats, Floats]:
        grams = Grams.of(text)
        terms = self._ngrams.terms(grams)
        each = (terms / grams.counts[:, None].astype(np.float32))[grams.occurrences]
        return terms.sum(0) + self._ngrams.biases, _membership(grams.positions, ends) @ each


def _membership(positions: Ints, ends: Ints) -> Floats:
    """Clause by position: one where the position lies in the clause."""
    member = np.zeros((len(ends), len(positions)), np.float32)
    member[np.searchsorted(ends[:-1], positions, side="right"), np.arange(len(positions))] = 1
    return member
