"""How far a model without fitted weights moves the screener's techniques.

The probes cannot tell: they are plain cases, and on real posts even a strong model draws the line
elsewhere than the annotators do. So they only show whether a model is strong. What its yes and no
are then worth was measured on real posts (docs/accuracy.md).
"""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from diplolens.calibration.weights import Rule, Term
from diplolens.codebook.schema import PROPAGANDA


class _Worth(NamedTuple):
    """In log-odds."""

    yes: float
    """What a yes to any of a label's questions adds, against all of them no."""
    no: float
    """What all of them no takes off."""


_PROPAGANDA, _TECHNIQUE = _Worth(2.4, 1.4), _Worth(1.6, 0.7)
_WEAK, _STRONG = 0.8, 0.92
"""The accuracy on the probes up to which a model gets no weight, and from which it gets all."""
_FEWEST_PROBES = 5


class Levels(NamedTuple):
    """How one model answers the techniques' questions."""

    no: Mapping[str, float]
    """Each question's usual answer, where the post is not propaganda."""
    gap: float
    """From there to the usual strongest answer, where it is."""
    strength: float
    """From 0 to 1."""

    def rule(self, label: str, questions: Sequence[str]) -> Rule:
        worth = _PROPAGANDA if label == PROPAGANDA else _TECHNIQUE
        yes, no = (self.strength * value for value in worth)
        shift = self.gap * worth.no / worth.yes / len(questions)
        terms = {q: Term(weight=yes / self.gap, centre=self.no[q] + shift) for q in questions}
        ceiling = yes - no / len(questions)
        return Rule(terms=terms, separation=yes / 2, spread=yes / 3, ceiling=ceiling)


def levels(
    questions: Sequence[str],
    truths: Sequence[Mapping[str, bool]],
    answers: Sequence[Mapping[str, float]],
) -> Levels | None:
    """None if too few probes are known to be propaganda, or not to be."""
    true, false = (
        [
            said
            for truth, said in zip(truths, answers, strict=True)
            if truth.get(PROPAGANDA) is value and said.keys() >= {*questions}
        ]
        for value in (True, False)
    )
    if min(len(true), len(false)) < _FEWEST_PROBES:
        return None
    no = {q: median(said[q] for said in false) for q in questions}
    high, low = ([max(said[q] - no[q] for q in questions) for said in own] for own in (true, false))
    gap = max(median(high), 0.1)
    found = sum(z > gap / 2 for z in high) / len(high)
    cleared = sum(z <= gap / 2 for z in low) / len(low)
    strength = ((found + cleared) / 2 - _WEAK) / (_STRONG - _WEAK)
    return Levels(no, gap, min(max(strength, 0.0), 1.0))
