"""Calibrating the screener and choosing thresholds, on posts that it was not trained on."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from diplolens.codebook.schema import Codebook
from diplolens.screener.training.examples import LEANING
from diplolens.screener.training.linear import logistic
from diplolens.signals.aggregator import families
from diplolens.signals.maths import Floats
from diplolens.signals.weights import Blend, Family, Thresholds

_FEWEST_POSITIVES = 20
_SMOOTHING = 0.3
"""In log-odds. Without it a threshold lands on whichever gap in the sample is luckiest."""


class Observation(NamedTuple):
    label: str
    target: float
    encoder: float
    ngrams: float


def fit_blends(
    seen: Sequence[Observation], learned: Sequence[str], codebook: Codebook
) -> dict[str, Blend]:
    """Labels of a family share their weights, as a rare one has too few cases for its own."""
    family, blends = families(codebook), {}
    for name in dict.fromkeys(family[label] for label in learned):
        labels = [label for label in learned if family[label] == name]
        own = [o for o in seen if o.label in labels]
        features = np.array(
            [[o.encoder, o.ngrams, 1, *(o.label == label for label in labels)] for o in own], float
        )
        encoder, ngrams, bias, *shifts = logistic(
            features.reshape(len(own), 3 + len(labels)),
            np.array([o.target == 1 for o in own], float),
            offset=0.0,
            spread=np.array([0.3, 0.3, 1, *[0.3] * len(labels)]),
            centre=np.array([0.5, 0.5, 0, *[0] * len(labels)]),
        )
        for label, shift in zip(labels, shifts, strict=True):
            blends[label] = Blend(encoder=encoder, ngrams=ngrams, bias=bias + shift)
    return blends


def fit_thresholds(scored: Mapping[Family, Sequence[tuple[float, float]]]) -> Thresholds:
    """From each family's pairs of log-odds and target."""
    default = Thresholds()
    propaganda = _best(scored.get("propaganda", ()), _macro_f1, default.propaganda)
    narrative = _best(scored.get("narrative", ()), _average_f1, default.narrative)
    leaning = _best(
        scored.get("narrative", ()), lambda said, target: _f1(said, target > 0), default.leaning
    )
    if not any(target == LEANING for _, target in scored.get("narrative", ())):
        leaning = narrative / 2
    return Thresholds(propaganda=propaganda, narrative=narrative, leaning=min(leaning, narrative))


def _best(
    pairs: Sequence[tuple[float, float]], score: Callable[[Floats, Floats], float], default: float
) -> float:
    if sum(target == 1 for _, target in pairs) < _FEWEST_POSITIVES:
        return default
    log_odds, targets = np.array(pairs).T
    candidates = np.arange(2, 90) / 100
    return float(
        max(candidates, key=lambda t: score(expit((log_odds - logit(t)) / _SMOOTHING), targets))
    )


def _f1(said: Floats, true: Floats | np.typing.NDArray[np.bool_]) -> float:
    return float(2 * (said * true).sum() / (said.sum() + true.sum()))


def _macro_f1(said: Floats, target: Floats) -> float:
    return (_f1(said, target) + _f1(1 - said, 1 - target)) / 2


def _average_f1(said: Floats, target: Floats) -> float:
    return (_f1(said, target == 1) + _f1(said, (target == 1) + said * (target == LEANING))) / 2
