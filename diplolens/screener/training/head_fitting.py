"""Trying a head for each label, and keeping those that do better on held-out posts."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.screener.embedding import DIMENSIONS
from diplolens.screener.heads import Head, Score
from diplolens.screener.training.head_inputs import HeadInputs
from diplolens.screener.training.targets import Mask, Targets
from diplolens.screener.training.validation import Outcome, Passages, Prior, Validation
from diplolens.signals.aggregator import families
from diplolens.signals.maths import Floats, logit

_FEWEST_SHIPPED_CASES, _FEWEST_OTHERS = 3, 5
_LEAST_SHIPPED_GAIN = 2.0
"""In held-out log-likelihood. A smaller gain on weights that thousands of posts taught is luck."""
_CASES_TO_TRY_ALONE, _CASES_ALONE, _F1_ALONE = 5, 30, 0.6
"""Heads stand alone with this many cases a label, or with an F1 that the LLM seldom beats."""
_EMBEDDING_SPREAD, _SCREENER_SPREAD = 3.5, 0.25
_DESCRIPTION, _DESCRIPTION_SPREAD = 1.8, 0.6
"""The log-odds for a standard deviation of likeness to a label's description."""
_SHIPPED_BIAS, _NEW_BIAS, _ALONE_BIAS = (0.0, 0.5), (0.0, 0.7), (-3.3, 1.5)
"""The centre and spread of each kind of head's bias."""


class Result(NamedTuple):
    head: Head | None
    score: Score


def fit_heads(inputs: HeadInputs) -> dict[str, Result]:
    """For each of the codebook's outputs, in order."""
    found = {label: _correct_shipped(label, inputs) for label in inputs.aggregator.screened}
    for siblings in inputs.new.groups:
        labels = [label.id for label in siblings]
        found |= _alone(labels, inputs) or {label: _correct_new(label, inputs) for label in labels}
    return {label: found[label] for label in inputs.aggregator.codebook.outputs if label in found}


def _correct_shipped(label: str, inputs: HeadInputs) -> Result:
    """It is kept only if it also makes fewer mistakes."""
    targets = Targets(label, inputs.posts, new=False)
    if not targets.has(_FEWEST_SHIPPED_CASES, _FEWEST_OTHERS):
        return Result(None, targets.score())
    trial = _Trial(label, targets, inputs)
    before = trial.said_before
    for outcome in trial.outcomes:
        said = outcome.probabilities >= trial.cut
        fewer = targets.figures(said).mistakes < targets.figures(before).mistakes
        if fewer and trial.is_better(outcome, said, _LEAST_SHIPPED_GAIN):
            return Result(trial.head(outcome), targets.score(before, said, kept=True))
    return Result(None, targets.score(before, trial.outcomes[0].probabilities >= trial.cut))


def _correct_new(label: str, inputs: HeadInputs) -> Result:
    """With few cases, a head adds to the score from the description, and to the LLM's."""
    if not (targets := Targets(label, inputs.posts, new=True)).has(1, _FEWEST_OTHERS):
        return Result(None, targets.score())
    trial = _Trial(label, targets, inputs)
    for outcome in trial.outcomes:
        said, cut = targets.decide(outcome.probabilities)
        if trial.is_better(outcome, said):
            # The label keeps its threshold, so the bias makes up the difference.
            head = trial.head(outcome, shift=logit(trial.cut) - logit(cut))
            return Result(head, targets.score(trial.said_before, said, kept=True))
    said, _ = targets.decide(trial.outcomes[0].probabilities)
    return Result(None, targets.score(trial.said_before, said))


def _alone(siblings: Sequence[str], inputs: HeadInputs) -> dict[str, Result] | None:
    """For all or none, as the description of each is scored against the others'."""
    each = {label: Targets(label, inputs.posts, new=True) for label in siblings}
    cases = fmean(targets.score().cases for targets in each.values())
    if cases < _CASES_TO_TRY_ALONE or not all(own.has(0, _FEWEST_OTHERS) for own in each.values()):
        return None
    found, changes = {}, []
    for label, targets in each.items():
        trial = _Trial(label, targets, inputs, alone=True)
        said, cut = targets.decide((best := trial.outcomes[0]).probabilities)
        score = targets.score(trial.said_before, said, kept=True)
        found[label] = Result(trial.head(best, threshold=cut), score)
        changes += [(targets.f1(trial.said_before), targets.f1(said))] * bool(score.cases)
    before, after = np.mean(changes, 0)
    return found if after >= before and (cases >= _CASES_ALONE or after >= _F1_ALONE) else None


class _Trial:
    """One label's head. Unless it stands alone, it adds to the label's log-odds."""

    def __init__(
        self, label: str, targets: Targets, inputs: HeadInputs, *, alone: bool = False
    ) -> None:
        self._label, self._targets, self._inputs, self._alone = label, targets, inputs, alone
        self._rows, aggregator = np.repeat(targets.posts, inputs.sizes), inputs.aggregator
        self._is_new, family = label in aggregator.new, aggregator.family[label]
        self.cut: float = getattr(aggregator.thresholds(label), family)
        # The shipped techniques' scores help with a new technique, but not with a narrative.
        related = families(Codebook.load()) if self._is_new and family == "technique" else {}
        self._related = [x for x, own in related.items() if own != "narrative"]
        read = np.column_stack([inputs.embeddings, *map(inputs.screener, self._related)])[
            self._rows
        ]
        self._mean, self._description = read.mean(0), np.zeros(read.shape[1])
        if alone:
            self._description[:DIMENSIONS] = inputs.description(label)
        centred, before = read - self._mean, inputs.before(label)[self._rows]
        features = np.c_[centred, centred @ self._description, np.ones(len(read))]
        self._validation = self._validate(features, before)
        self._before = self._validation.outcome(before)
        self.said_before = self._before.probabilities >= self.cut

    def _validate(self, features: Floats, before: Floats) -> Validation:
        inputs, targets = self._inputs, self._targets
        gates: Floats = np.ones(len(before))
        counts = targets.counts
        if self._label in inputs.aggregator.gated:
            # Its log-odds are given that the post is propaganda, so only such posts teach it.
            gates = expit(inputs.screener(PROPAGANDA)[self._rows])
            gates *= gates >= inputs.aggregator.screener_thresholds.propaganda
            counts = counts * targets.of(PROPAGANDA)
        passages = Passages(
            features, before * (not self._alone), gates, inputs.sizes[targets.posts]
        )
        # A verdict that is no evidence holds the head to what is already said of that post.
        values = np.where(targets.evidence, targets.values, expit(passages.mean(before)))
        return Validation(
            passages, values, counts, inputs.keys[targets.posts].tolist(), self._prior()
        )

    def _prior(self) -> Prior:
        bias = _ALONE_BIAS if self._alone else _NEW_BIAS if self._is_new else _SHIPPED_BIAS
        spreads = _EMBEDDING_SPREAD, _SCREENER_SPREAD, _DESCRIPTION_SPREAD, bias[1]
        sizes = DIMENSIONS, len(self._related), 1, 1
        columns = (0, 0, _DESCRIPTION, bias[0]), spreads, (True, True, False, False)
        return Prior(*(np.repeat(own, sizes) for own in columns))

    @cached_property
    def outcomes(self) -> list[Outcome]:
        return self._validation.outcomes()

    def is_better(self, outcome: Outcome, said: Mask, margin: float = 0) -> bool:
        """Whether its loss is lower by the margin, and its F1 is no lower."""
        gain = self._targets.f1(said) - self._targets.f1(self.said_before)
        return outcome.loss < self._before.loss - margin and gain >= 0

    def head(self, outcome: Outcome, shift: float = 0, threshold: float | None = None) -> Head:
        """Fitted on all the posts, at that outcome's strength."""
        *free, likeness, bias = self._validation.weights(outcome.strength)
        weights = np.array(free) + likeness * self._description
        codebook, manifest = self._inputs.aggregator.codebook, self._inputs.base.manifest
        return Head(
            definition_hash=(codebook if self._is_new else manifest).definition_hashes[self._label],
            embedding=weights[:DIMENSIONS].round(4).tolist(),
            screener=dict(zip(self._related, weights[DIMENSIONS:].tolist(), strict=True)),
            bias=bias + shift - weights @ self._mean,
            threshold=threshold,
        )
