"""Fitting how far an LLM's answers move each label.

A few hundred posts cannot support a weight for every question. So each family of labels shares a
weight, from which a single question may depart only a little.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from diplolens.agents.examiner import checklists
from diplolens.calibration.weights import RULING, Answers, Rule, Term
from diplolens.codebook.schema import Codebook
from diplolens.screener.training.linear import logistic
from diplolens.signals.aggregator import families
from diplolens.signals.maths import Floats, bounded

_FEWEST_ANSWERS = 5
_FOLDS = 5


class Sample(NamedTuple):
    targets: Mapping[str, float]
    priors: Mapping[str, float]
    """For each label that applies to the post: the screener's log-odds, or the base rate's."""
    answers: Answers


class _Feature(NamedTuple):
    label: str
    question: str
    own: bool
    term: Term
    """Its weight scales the answers to unit variance."""


def fit_rules(samples: Sequence[Sample], codebook: Codebook, *, alone: bool) -> dict[str, Rule]:
    """Alone, a label also hears its siblings' questions, which show a post's pull to yes."""
    family, questions, rules = families(codebook), checklists(codebook), {}
    for name in dict.fromkeys(family.values()):
        labels = [label for label in family if family[label] == name]
        features = [
            _Feature(label, question, question in questions[label], term)
            for label in labels
            for question in dict.fromkeys(
                q for other in (labels if alone else [label]) for q in questions[other]
            )
            if (term := _standardised(samples, label, question, alone))
        ]
        weights, shift = _weights(samples, labels, features, alone)
        for label in labels:
            terms = {q: Term(weight=0, centre=0) for q in questions[label]} | {
                f.question: Term(
                    weight=round(w * f.term.weight, 5), centre=f.term.centre, slope=f.term.slope
                )
                for f, w in zip(features, weights.tolist(), strict=True)
                if f.label == label
            }
            base = (
                next((s.priors[label] for s in samples if label in s.priors), -2.0) + shift
                if alone
                else 0.0
            )
            rules[label] = _with_spread(Rule(terms=terms, base=base), label, samples)
    return rules


def with_gain(samples: Sequence[Sample], codebook: Codebook) -> dict[str, Rule]:
    """The rules beside the screener. A family of labels gets weight only for a measured gain.

    That is a fall in log loss, on posts left out of the fit, of more than two standard errors.
    """
    family, gains = families(codebook), defaultdict(list)
    for fold in range(_FOLDS):
        rules = fit_rules(
            [s for n, s in enumerate(samples) if n % _FOLDS != fold], codebook, alone=False
        )
        for targets, priors, answers in samples[fold::_FOLDS]:
            for label in targets.keys() & priors.keys():
                push = sum(s.weight for s in rules[label].signals(label, answers, priors[label]))
                wrong = np.array([priors[label], priors[label] + push]) * (
                    1 - 2 * (targets[label] == 1)
                )
                gains[family[label]].append(np.logaddexp(0, wrong) @ (1, -1))
    helps = {name for name, own in gains.items() if sum(own) > 2 * np.std(own) * len(own) ** 0.5}
    unweighted = Term(weight=0, centre=0)
    return {
        label: rule if family[label] in helps else Rule(terms=dict.fromkeys(rule.terms, unweighted))
        for label, rule in fit_rules(samples, codebook, alone=False).items()
    }


def _standardised(samples: Sequence[Sample], label: str, question: str, alone: bool) -> Term | None:
    pairs = [
        (s.priors[label], bounded(z))
        for s in samples
        if label in s.priors and (z := s.answers.get(question)) is not None
    ]
    if len(pairs) < _FEWEST_ANSWERS:
        return None
    priors, answers = np.array(pairs).T
    slope = 0.0 if alone else np.cov(priors, answers)[0, 1] / (priors.var(ddof=1) + 1e-6)
    rest = answers - slope * priors
    return Term(
        weight=1 / max(rest.std(), 0.05), centre=round(rest.mean(), 4), slope=round(slope, 4)
    )


def _weights(
    samples: Sequence[Sample], labels: Sequence[str], features: Sequence[_Feature], alone: bool
) -> tuple[Floats, float]:
    """Each feature's weight, and the family's intercept."""
    cases = [(sample, label) for sample in samples for label in labels if label in sample.targets]
    if not cases or not features:
        return np.zeros(len(features)), 0.0
    values = np.zeros((len(cases), len(features)))
    for column, feature in enumerate(features):
        for row, (sample, label) in enumerate(cases):
            if label == feature.label and (z := sample.answers.get(feature.question)) is not None:
                values[row, column] = feature.term.weight * feature.term.surprise(
                    z, sample.priors[label]
                )
    # The family has one weight for own questions and one for others. Each feature may add to it.
    own = np.array([feature.own for feature in features])
    shares = np.array(
        [1 / sum((g.label, g.own) == (f.label, f.own) for g in features) for f in features]
    )
    sharing = np.column_stack([shares * own, shares * ~own, np.eye(len(features))])
    departure = np.where(own, 0.4, 0.15) if alone else np.full(len(features), 0.15)
    *fitted, shift = logistic(
        np.column_stack([values @ sharing, np.ones(len(cases))]),
        np.array([sample.targets[label] == 1 for sample, label in cases], float),
        offset=np.array([sample.priors[label] for sample, label in cases]),
        # Beside the screener there is no intercept: being asked must not itself move a label.
        spread=np.array([2.0, 2.0, *departure, 1.0 if alone else 1e-2]),
    )
    weights = sharing @ np.array(fitted)
    return weights if alone else np.maximum(weights, 0), float(shift)


def _with_spread(rule: Rule, label: str, samples: Sequence[Sample]) -> Rule:
    """Evidence with a spread of s, if normal and well calibrated, lies s²/2 towards the truth."""
    pushes = [
        sum(signal.weight for signal in signals)
        for sample in samples
        if label in sample.priors
        if (signals := rule.signals(label, sample.answers, sample.priors[label]))
    ]
    spread = float(np.std(pushes)) if pushes else 0.0
    return rule.model_copy(
        update={"spread": round(spread, 4), "separation": round(spread**2 / 2, 4)}
    )


def fit_ruling(cases: Sequence[tuple[float, float, float]]) -> Rule:
    """From each ruling's answer, the log-odds before it, and the target."""
    if len(cases) < _FEWEST_ANSWERS:
        return Rule(terms={RULING: Term(weight=0, centre=0)})
    answers, before, targets = np.array([(bounded(z), *rest) for z, *rest in cases]).T
    scale = max(answers.std(), 0.05)
    values = (answers - answers.mean()) / scale
    spread = max(
        float(logistic(values[:, None], 1.0 * (targets == 1), before, np.array([0.25]))[0]), 0.0
    )
    term = Term(weight=spread / scale, centre=answers.mean())
    return Rule(terms={RULING: term}, spread=spread, separation=spread**2 / 2)
