"""Weighing an LLM's answers about new labels, and teaching a head to foresee them."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from diplolens.calibration.weights import Answers, Rule, Term
from diplolens.signals.maths import Floats, bounded, sigmoid
from diplolens.storage.stored import Numbers

_RISE = 1.2, 2.4
"""The range of how far above their usual level the answers must lie, to speak for a label."""
_WEAKEST_YES = -2.0
"""A model that is sure of its noes must also come up to this."""
_SIBLINGS = 0.9
"""A model leans to yes on every question about some posts, which the siblings' answers show."""
_PROBES_COUNT_AS = 3
"""In posts. A model says a far firmer no to the probes than to posts on a label's subject."""
_MOST_DRIFT = 2.5
"""How far the file's median answer may lie above the probes' and still count as a no.

A median that is higher than this, and than `_WEAKEST_YES`, means that most posts have the label.
"""
_AN_ANSWER, _A_RISE = 0.8, 1 / 3
"""The weight of the mean answer. It grows with the rise needed, so that a sure model prevails."""
_WEIGHT_SPREAD, _BIAS_SPREAD = 3.5, 1.5
"""The standard deviations of the normal priors on a head."""
_COUNTED = 1.2
"""A head has learned how rare its label is, so the answers need to rise this much less."""


class Head(Numbers):
    """Foresees what the LLM's answers would add to one label, and weighs them once it has them."""

    weights: list[float]
    bias: float
    rule: Rule

    @cached_property
    def _vector(self) -> Floats:
        return np.array(self.weights)

    def foresee(self, features: Floats) -> float:
        return float(self._vector @ features + self.bias)


class TrainingPosts(NamedTuple):
    """The posts that the LLM has read, for one label."""

    features: Floats
    log_odds: Floats
    """What their embeddings added."""
    answers: Sequence[Answers]


def answer_rules(
    biases: Mapping[str, Rule], random: Sequence[Answers], *, contrast: bool
) -> dict[str, Rule]:
    """For sibling labels, from the probes' answers and those about a random sample of posts."""
    usual = {
        question: _usual(term.centre, [said.get(question) for said in random])
        for bias in biases.values()
        for question, term in bias.terms.items()
    }
    noise = median(bias.spread for bias in biases.values())
    needed = max(float(np.clip(3 * noise, *_RISE)), _WEAKEST_YES - median(usual.values()))
    rules, weight = {}, max(_AN_ANSWER, _A_RISE * needed)
    share = weight * _SIBLINGS / len(biases)
    for label, bias in biases.items():
        # A label's examples show how far the answers rise for a plain yes.
        rise = min(needed, bias.separation * 0.6) if bias.separation > _RISE[0] else needed
        terms = {
            question: Term(weight=-share * term.weight, centre=usual[question])
            for sibling in (biases.values() if contrast else ())
            for question, term in sibling.terms.items()
        }
        for question, term in bias.terms.items():
            terms[question] = Term(weight=weight * term.weight, centre=usual[question] + rise)
        rules[label] = Rule(terms=terms)
    return rules


def _usual(probed: float, answers: Sequence[float | None]) -> float:
    """A question's answer where its label is false."""
    given = [bounded(z) for z in answers if z is not None]
    own = min(median(given or [probed]), max(probed + _MOST_DRIFT, _WEAKEST_YES))
    return fmean([probed, own], [_PROBES_COUNT_AS, len(given)])


def fit_head(rule: Rule, posts: TrainingPosts) -> Head:
    """Logistic regression on each read post's probability, as the embedding and the LLM give it."""
    if not posts.answers:
        return Head(weights=[0.0] * posts.features.shape[1], bias=0.0, rule=rule)
    from diplolens.screener.training.linear import logistic  # It takes a second to import.

    added = [sum(s.weight for s in rule.signals("", said, 0.0)) for said in posts.answers]
    centre = posts.features.mean(0)
    *weights, bias = logistic(
        np.column_stack([posts.features - centre, np.ones(len(added))]),
        np.array([sigmoid(z) for z in posts.log_odds + added]),
        offset=posts.log_odds,
        spread=np.array([_WEIGHT_SPREAD] * len(centre) + [_BIAS_SPREAD]),
    ).round(4)
    terms = {
        question: Term(weight=term.weight, centre=term.centre - _COUNTED * (term.weight > 0))
        for question, term in rule.terms.items()
    }
    return Head(weights=weights, bias=bias - centre @ weights, rule=Rule(terms=terms))
