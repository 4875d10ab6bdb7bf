"""Calibrating the screener and choosing thresholds, on posts that it was not trained on."""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import compress
from statistics import fmean

import numpy as np
from scipy.special import expit, logit

from diplolens.calibration.weights import Rule, Term
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.screener.fitted import SECOND
from diplolens.screener.training.examples import LEANING, Example, target_matrix
from diplolens.screener.training.linear import logistic
from diplolens.screener.training.origins import Origin, origin_matrix
from diplolens.signals.aggregator import SignalAggregator, families
from diplolens.signals.maths import CERTAIN, Floats
from diplolens.signals.weights import Blend, Family, Thresholds

_FEWEST_POSITIVES = 20
_SMOOTHING = 0.3
"""In log-odds. Without it a threshold lands on whichever gap in the sample is luckiest."""
_NEAR, _USUAL_PUSH = 3.0, 0.5
"""In log-odds: what is near even odds, and how far a second encoder moves such a post."""


class HeldOut:
    """The posts on which the models' log-odds are calibrated. Matrices are post by output."""

    def __init__(
        self, examples: Sequence[Example], codebook: Codebook, learned: Collection[str]
    ) -> None:
        self._outputs, self._family = codebook.outputs, families(codebook)
        self._targets = target_matrix(examples, codebook).reshape(-1, len(self._outputs))
        self._secondary = origin_matrix(examples, codebook) != Origin.PRIMARY
        self._columns = defaultdict[Family, list[int]](list)
        for column, label in enumerate(self._outputs):
            if label in learned:
                self._columns[self._family[label]].append(column)

    def _regressions(
        self, first: Floats, second: Floats
    ) -> Iterator[tuple[int, float, float, float]]:
        """For each column, the weight of each of two scores, and a bias.

        Labels of a family share their weights, as a rare one has too few cases for its own. A
        model's labels get a bias of their own, so that they do not move the line.
        """
        for columns in self._columns.values():
            rows, own = np.nonzero(~np.isnan(self._targets[:, columns]))
            cells, each = (rows, np.array(columns)[own]), np.eye(len(columns))[own]
            offsets = each * self._secondary[cells][:, None]
            weights = logistic(
                np.column_stack([first[cells], second[cells], np.ones(len(rows)), each, offsets]),
                1.0 * (self._targets[cells] == 1),
                offset=0.0,
                spread=np.repeat([0.3, 1, 0.3, 0.5], [2, 1, len(columns), len(columns)]),
                centre=np.repeat([0.5, 0], [2, 1 + 2 * len(columns)]),
            ).tolist()
            for column, shift in zip(columns, weights[3:], strict=False):
                yield column, weights[0], weights[1], weights[2] + shift

    def blends(self, encoder: Floats, ngrams: Floats) -> tuple[dict[str, Blend], Floats]:
        """How the screener's two signals add up, and the log-odds that they then give."""
        blends, log_odds = {}, np.zeros_like(encoder)
        for column, first, second, bias in self._regressions(encoder, ngrams):
            blends[self._outputs[column]] = Blend(encoder=first, ngrams=second, bias=bias)
            log_odds[:, column] = first * encoder[:, column] + second * ngrams[:, column] + bias
        return blends, log_odds

    def second_rules(self, priors: Floats, said: Floats) -> tuple[dict[str, Rule], Floats]:
        """How far a second encoder moves the screener's log-odds, and where it leaves them."""
        rules, log_odds, said = {}, priors.copy(), said.clip(-CERTAIN, CERTAIN)
        for column, kept, weight, bias in self._regressions(priors, said):
            if weight > 0:
                log_odds[:, column] = kept * priors[:, column] + weight * said[:, column] + bias
                near = ~np.isnan(self._targets[:, column]) & (abs(priors[:, column]) < _NEAR)
                pushes = (log_odds - priors)[near, column]
                spread = math.sqrt((pushes @ pushes + _USUAL_PUSH**2) / (len(pushes) + 1))
                term = Term(weight=weight, centre=-bias / weight, slope=(1 - kept) / weight)
                rule = Rule(terms={SECOND: term}, spread=spread, separation=spread**2 / 2)
                rules[self._outputs[column]] = rule
        return rules, log_odds

    def thresholds(self, log_odds: Floats) -> Thresholds:
        primary = ~np.isnan(self._targets) & ~self._secondary
        pairs = np.stack([log_odds, self._targets], -1)
        return fit_thresholds(
            {f: pairs[:, c][primary[:, c]].tolist() for f, c in self._columns.items()}
        )

    def recall(self, log_odds: Floats, aggregator: SignalAggregator) -> dict[str, float]:
        """For each label with enough cases, the share of them that is found."""
        found = defaultdict(list)
        for own, targets in zip(log_odds.tolist(), self._targets, strict=True):
            decision = aggregator.decide(dict(zip(self._outputs, own, strict=True)))
            given = {*decision.techniques, *decision.narratives}
            for label in compress(self._outputs, targets == 1):
                found[label].append(
                    bool(decision.techniques) if label == PROPAGANDA else label in given
                )
        return {
            x: round(fmean(own), 2) for x, own in found.items() if len(own) >= _FEWEST_POSITIVES
        }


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
