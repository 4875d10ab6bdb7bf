"""Reading one post with an encoder and perhaps the n-gram model, word by word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from diplolens.posts.text import Span
from diplolens.screener.encoder import Encoder
from diplolens.screener.ngrams import Grams, Ints, NgramModel
from diplolens.screener.tokens import Window
from diplolens.signals.maths import Floats

_SPILL = 3.0
"""Attention spreads a word's meaning over the other tokens, so its own show only a part."""


class Reading(NamedTuple):
    log_odds: Floats
    """Part (encoder, n-grams) by output."""
    shares: Floats
    """Part by word by output: about how far the log-odds would fall without that word."""


class Reader:
    def __init__(self, encoder: Encoder, ngrams: NgramModel | None = None) -> None:
        self._encoder, self._ngrams = encoder, ngrams

    def read(self, context: str, text: str, words: Sequence[Span]) -> Reading:
        """`text` is plain. Each label takes the window of it that speaks most for the label."""
        ends = _ends(text, words)
        windows = self._encoder.vocabulary.tokenizer.windows(context, text)
        cuts = [0, *(window.starts[0] for window in windows[1:]), len(text)]
        cuts[1:-1] = [max(text.rfind(" ", cut - 20, cut + 1), cut - 20, 0) for cut in cuts[1:-1]]
        found: list[tuple[Floats, Ints, Floats]] = []
        for window, start, end in zip(windows, cuts, cuts[1:], strict=False):
            found.append(self._encode(window))
            if self._ngrams:
                found.append(_count(self._ngrams, text[start:end], start))
        log_odds = np.array([part[0] for part in found]).reshape(len(windows), -1, len(found[0][0]))
        best, parts = log_odds.sum(1).argmax(0), log_odds.shape[1]
        shares = np.zeros((parts, len(ends), len(best)), np.float32)
        for index, (_, positions, values) in enumerate(found):
            window_index, part = divmod(index, parts)
            if (won := best == window_index).any() and len(positions):
                word = np.searchsorted(ends[:-1], positions, side="right")
                # As a matrix product, this would wake BLAS's threads, which then spin.
                order = np.argsort(word, kind="stable")
                own, firsts = np.unique(word[order], return_index=True)
                shares[part, own] += np.add.reduceat(values[order], firsts) * won
        return Reading(np.take_along_axis(log_odds, best[None, None], 0)[0], shares)

    def _encode(self, window: Window) -> tuple[Floats, Ints, Floats]:
        """The log-odds, where each token stands, and what it adds."""
        scores = self._encoder.token_scores(window.ids)
        mean: Floats = scores.mean(0)
        added = (scores[window.body] - mean) * (_SPILL / len(scores))
        return mean, np.array(window.starts, np.int64), added


def _count(ngrams: NgramModel, text: str, start: int) -> tuple[Floats, Ints, Floats]:
    """The log-odds, where each n-gram stands, and what it adds."""
    grams = Grams.of(text)
    terms = ngrams.terms(grams)
    each = (terms / grams.counts.astype(np.float32)[:, None]).take(grams.occurrences, axis=0)
    return terms.sum(0) + ngrams.biases, grams.positions + start, each


def _ends(text: str, words: Sequence[Span]) -> Ints:
    """Where each word ends in the plain text."""
    ends = [0]
    for word in words:
        at = text.find(word.plain, ends[-1], ends[-1] + len(word.plain) + 8)
        ends.append(max(at, ends[-1]) + len(word.plain))
    return np.array(ends[1:], np.int64)
