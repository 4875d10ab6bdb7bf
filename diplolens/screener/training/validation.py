"""Fitting one label's head, and checking by cross-validation that it helps."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from diplolens.posts.text import plain
from diplolens.screener.ngrams import Ints
from diplolens.screener.training.examples import draw
from diplolens.screener.training.linear import log_loss, logistic
from diplolens.signals.maths import Floats

_FOLDS = 5
_STRENGTHS = (0.5, 1.0, 2.0, 4.0)
"""Multiples of the prior's spreads. Labels that are plain to see gain from a wider prior."""
_NOT_WORDING = re.compile(r"^rt\b|@\w+|[\W\d_]")
_SAME_OPENING = 80


def copy_key(text: str) -> float:
    """The same for texts that open alike, mentions and numbers aside, so that they share a fold."""
    return draw("fold", _NOT_WORDING.sub("", plain(text).casefold())[:_SAME_OPENING])


class Prior(NamedTuple):
    """Of each feature's weight."""

    centre: Floats
    spread: Floats
    free: NDArray[np.bool_]
    """Those whose spread a strength multiplies."""


@dataclass(frozen=True)
class Passages:
    """A row for each passage. A post that is no document is one passage."""

    features: Floats
    offsets: Floats
    """The log-odds that the head adds to."""
    gates: Floats
    """What the probability is multiplied by: that of propaganda, for a shipped technique."""
    sizes: Ints
    """The number of passages in each post."""

    @property
    def starts(self) -> Ints:
        return np.cumsum(self.sizes) - self.sizes

    def mean(self, values: Floats) -> Floats:
        means: Floats = (np.add.reduceat(values, self.starts).T / self.sizes).T
        return means


class Outcome(NamedTuple):
    strength: float
    loss: float
    probabilities: Floats
    """For each post."""


class Validation:
    """Arrays have an item for each post. A document has a label if any of its passages has."""

    def __init__(
        self,
        passages: Passages,
        targets: Floats,
        counts: Floats,
        keys: Sequence[float],
        prior: Prior,
    ) -> None:
        self._passages, self._targets, self._counts, self._prior = passages, targets, counts, prior
        self._features, self._offsets = map(passages.mean, (passages.features, passages.offsets))
        # Dealt out by target, so that a few cases do not fall into one fold.
        order = dict.fromkeys(key for _, key in sorted(zip(targets.tolist(), keys, strict=True)))
        folds = {key: place % _FOLDS for place, key in enumerate(order)}
        self._folds = np.array([folds[key] for key in keys])

    def weights(self, strength: float, rows: NDArray[np.bool_] | slice = slice(None)) -> Floats:
        """Fitted on these posts."""
        centre, spread, free = self._prior
        spread = np.where(free, spread * strength, spread)
        # In units of its spread, each weight is about as easy for the solver to move.
        weights: Floats = spread * logistic(
            self._features[rows] * spread,
            self._targets[rows],
            self._offsets[rows],
            np.ones(len(spread)),
            centre / spread,
            self._counts[rows],
        )
        return weights

    def outcome(self, log_odds: Floats, strength: float = 0) -> Outcome:
        """From each passage's log-odds."""
        passages = self._passages
        loss = self._counts @ log_loss(passages.mean(log_odds), self._targets)
        chances = np.maximum.reduceat(expit(log_odds) * passages.gates, passages.starts)
        return Outcome(strength, float(loss), chances)

    def _held_out(self, strength: float) -> Outcome:
        """Each post as scored by a head that did not learn from it."""
        passages, folds = self._passages, np.repeat(self._folds, self._passages.sizes)
        log_odds = passages.offsets.copy()
        for fold in np.unique(folds):
            weights = self.weights(strength, self._folds != fold)
            log_odds[folds == fold] += passages.features[folds == fold] @ weights
        return self.outcome(log_odds, strength)

    def outcomes(self) -> list[Outcome]:
        """Those of ever wider priors until the loss rises, with the lowest loss first."""
        found = list[Outcome]()
        for strength in _STRENGTHS:
            found.append(self._held_out(strength))
            if len(found) > 1 and found[-1].loss >= found[-2].loss:
                break
        return sorted(found, key=lambda outcome: outcome.loss)
