"""Calibrating a model that has no fitted weights, on the codebook's invented probe posts.

The probes show each question's bias, and how often the model is right once that is removed.
They are easier than real posts, so beside the screener a model's weight falls steeply with each
mistake: one that is right 80% of the time counts for next to nothing, one at 98% can overrule.
"""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median, pstdev
from typing import Literal, NamedTuple

from diplolens.agents.adjudicator import ruling_question
from diplolens.agents.examiner import Examiner, Request, bases, checklists
from diplolens.agents.screener import ENCODER, NGRAMS
from diplolens.backends.dispatch import OVER_BUDGET, Answered
from diplolens.errors import DiplolensError
from diplolens.signals.codebook import PROPAGANDA, Codebook, Probe
from diplolens.signals.maths import logit
from diplolens.signals.scales import Role, families
from diplolens.signals.weights import RULING, Family, LabelTrust, Rule, Term, bounded

_STEEPNESS = 6
_BASE_RATES: dict[Family, float] = {"propaganda": 0.25, "technique": 0.25, "narrative": 0.15}
_FEWEST_POSITIVES = 5
_ASSUMED_ACCURACY = 0.85


class _Skill(NamedTuple):
    """How a score tells true labels from false ones."""

    pivot: float
    gap: float
    """Between the mean scores of true and of false labels."""
    noise: float
    accuracy: float

    def rule(self, centres: Mapping[str, float], *, base: float | None = None) -> Rule:
        """With a `base`, the rule stands alone. Without, it is discounted, to go beside others."""
        separation = logit(self.accuracy)
        if base is None:
            separation *= (2 * self.accuracy - 1) ** _STEEPNESS
        slope = 2 * separation / self.gap
        terms = {
            q: Term(weight=slope / len(centres), centre=c + self.pivot) for q, c in centres.items()
        }
        spread = max(slope * self.noise, separation / 4)
        return Rule(terms=terms, base=base or 0.0, separation=separation, spread=spread)


def assumed(codebook: Codebook) -> dict[str, LabelTrust]:
    """What a strong model would earn. For estimates that may not call the model."""
    skill = _Skill(pivot=0, gap=10, noise=2, accuracy=0.98)
    centres = {label: dict.fromkeys(own, 0.0) for label, own in checklists(codebook).items()}
    return _entries(codebook, centres, dict.fromkeys(_BASE_RATES, skill), skill, "assumed")


def probes_for(codebook: Codebook) -> list[Probe]:
    """A codebook with no probes borrows the built-in texts, which mostly lack its labels."""
    return list(codebook.probes) or [Probe(text=probe.text) for probe in Codebook.load().probes]


def measure(codebook: Codebook, examiner: Examiner, role: Role) -> dict[str, LabelTrust]:
    probes, questions, family = probes_for(codebook), checklists(codebook), families(codebook)
    truths = [_truth(codebook, probe) for probe in probes]
    rulings = [_rulings(codebook, truth, index) for index, truth in enumerate(truths)]
    asked = [[q for label in truth for q in questions[label]] for truth in truths]
    answers = _ask(examiner, role, probes, asked)
    centres = _centres(questions, truths, answers)
    scores: dict[Family, list[tuple[float, bool]]] = {name: [] for name in family.values()}
    for truth, said in zip(truths, answers, strict=True):
        for label, true in truth.items():
            heard = [said[q] - centre for q, centre in centres[label].items() if q in said]
            if heard:
                scores[family[label]].append((fmean(heard), true))
    ruled = [
        (said[question], true)
        for own, said in zip(rulings, _ask(examiner, role, probes, rulings), strict=True)
        for question, true in own.items()
        if question in said
    ]
    skills = {name: _skill(pairs) for name, pairs in scores.items()}
    return _entries(codebook, centres, skills, _skill(ruled, assume=0.5), "probes")


def _truth(codebook: Codebook, probe: Probe) -> dict[str, bool]:
    truth = {technique.id: technique.id in probe.labels for technique in codebook.techniques}
    if truth:
        truth[PROPAGANDA] = any(truth.values())
    known = codebook.name_of(probe.actor) is not None
    narratives = codebook.narratives_of(probe.actor) if known else codebook.narratives
    return truth | {narrative.id: narrative.id in probe.labels for narrative in narratives}


def _rulings(codebook: Codebook, truth: dict[str, bool], index: int) -> dict[str, bool]:
    """A true label and a false one, with the signals' sides swapped from probe to probe."""
    sides = (ENCODER, NGRAMS) if index % 2 else (NGRAMS, ENCODER)
    true, false = ([label for label in truth if truth[label] is value] for value in (True, False))
    chosen = [labels[index % len(labels)] for labels in (true, false) if true and labels]
    return {ruling_question(codebook, label, *sides): truth[label] for label in sorted(chosen)}


def _ask(
    examiner: Examiner,
    role: Role,
    probes: Sequence[Probe],
    questions: Sequence[Sequence[str] | Mapping[str, bool]],
) -> list[dict[str, float]]:
    requests = [
        Request(p.actor, p.text, {role: list(own)})
        for p, own in zip(probes, questions, strict=True)
    ]
    answers = [answered.get(role, Answered()) for answered in examiner.ask(requests)]
    errors = [answered.error for answered in answers if answered.error]
    if len(errors) > len(probes) / 4 or OVER_BUDGET in errors:
        raise DiplolensError(
            f"The model could not be calibrated: {len(errors)} of {len(probes)} probes failed. "
            f"The first: {errors[0]}"
        )
    return [{q: bounded(z) for q, z in a.log_odds.items() if z is not None} for a in answers]


def _centres(
    questions: Mapping[str, Sequence[str]],
    truths: Sequence[Mapping[str, bool]],
    answers: Sequence[Mapping[str, float]],
) -> dict[str, dict[str, float]]:
    """Each question's usual answer where its label is false: the model's bias."""
    centres: dict[str, dict[str, float]] = {}
    for label, own in questions.items():
        false = [said for t, said in zip(truths, answers, strict=True) if t.get(label) is False]
        centres[label] = {q: median([said[q] for said in false if q in said] or [0.0]) for q in own}
    return centres


def _skill(pairs: Sequence[tuple[float, bool]], assume: float = _ASSUMED_ACCURACY) -> _Skill:
    true, false = ([score for score, truth in pairs if truth is value] for value in (True, False))
    if min(len(true), len(false)) < _FEWEST_POSITIVES:
        noise = max(pstdev(false or [0.0]), 0.25)
        return _Skill(noise, 2 * noise, noise, assume)
    gap = fmean(true) - fmean(false)
    if gap <= 0:
        return _Skill(0, 1, 1, 0.5)

    def accuracy(pivot: float) -> float:
        hits = (sum(score > pivot for score in true) + 0.5) / (len(true) + 1)
        return (hits + (sum(score <= pivot for score in false) + 0.5) / (len(false) + 1)) / 2

    # Halfway between the means, unless a pivot near there does better.
    pivot = max((fmean(false) + gap * share for share in (0.5, 0.4, 0.6, 0.3)), key=accuracy)
    noise = math.hypot(pstdev(true), pstdev(false)) / math.sqrt(2)
    return _Skill(pivot, gap, noise, max(accuracy(pivot), 0.5))


def _entries(
    codebook: Codebook,
    centres: Mapping[str, Mapping[str, float]],
    skills: Mapping[Family, _Skill],
    ruling: _Skill,
    method: Literal["probes", "assumed"],
) -> dict[str, LabelTrust]:
    basis = bases(codebook)
    return {
        label: LabelTrust(
            basis=basis[label],
            method=method,
            beside_screener=skills[family].rule(centres[label]),
            alone=skills[family].rule(centres[label], base=logit(_BASE_RATES[family])),
            ruling=ruling.rule({RULING: 0.0}),
        )
        for label, family in families(codebook).items()
    }
