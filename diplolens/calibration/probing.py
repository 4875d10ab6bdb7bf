"""Calibrating a model that has no fitted weights, on the codebook's invented probe posts.

The probes show each question's bias, and how often the model is right once that is removed.
They are easier than real posts, so beside the screener a model's weight falls steeply with each
mistake: one that is right 80% of the time counts for next to nothing, one at 98% can overrule.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean, median, pstdev
from typing import NamedTuple

from diplolens.agents.examiner import Examiner, checklists
from diplolens.calibration.probes import ask, bias_probes, probes_for, prompt_hashes, rulings_for
from diplolens.calibration.techniques import Levels, levels
from diplolens.calibration.weights import RULING, LabelCalibration, Rule, Term
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.signals.aggregator import Role, families
from diplolens.signals.maths import logit
from diplolens.signals.weights import Family

_STEEPNESS = 6
_BASE_RATES: dict[Family, float] = {"propaganda": 0.25, "technique": 0.25, "narrative": 0.25}
_FEWEST_POSITIVES = 5
_ASSUMED_ACCURACY = 0.85
_SIBLINGS = 0.5
"""The share of a post's pull on its actor's other narratives that is taken off each one's score."""

Score = dict[str, Term]
"""A label's answers as one number, which is about zero where the label is false."""
Truths = Sequence[Mapping[str, bool]]
Answers = Sequence[Mapping[str, float]]


class _Separation(NamedTuple):
    """How a score tells true labels from false ones."""

    pivot: float
    gap: float
    """Between the mean scores of true and of false labels."""
    noise: float
    accuracy: float

    def rule(self, score: Score, *, base: float | None = None) -> Rule:
        """With a `base`, the rule stands alone. Without, it is discounted, to go beside others."""
        separation = logit(self.accuracy)
        if base is None:
            separation *= (2 * self.accuracy - 1) ** _STEEPNESS
        slope = 2 * separation / self.gap
        shift = self.pivot / sum(term.weight for term in score.values() if term.weight > 0)
        terms = {
            q: Term(weight=slope * term.weight, centre=term.centre + shift * (term.weight > 0))
            for q, term in score.items()
        }
        spread = max(slope * self.noise, separation / 4)
        return Rule(terms=terms, base=base or 0.0, separation=separation, spread=spread)


_RULING = {RULING: Term(weight=1, centre=0)}


def assumed(codebook: Codebook) -> dict[str, LabelCalibration]:
    """What a strong model would earn. For estimates that may not call the model."""
    found, hashes = _Separation(pivot=0, gap=10, noise=2, accuracy=0.98), prompt_hashes(codebook)
    questions = checklists(codebook)
    strong = Levels(defaultdict(float), gap=10, strength=1)
    return {
        label: LabelCalibration(
            prompt_hash=hashes[label],
            method="assumed",
            beside_screener=found.rule(score)
            if family == "narrative"
            else strong.rule(label, questions[label]),
            alone=found.rule(score, base=logit(_BASE_RATES[family])),
            ruling=found.rule(_RULING),
        )
        for label, family in families(codebook).items()
        for score in [_plain(label, questions[label], [], [])]
    }


def measure(
    codebook: Codebook, examiner: Examiner, role: Role, labels: Collection[str]
) -> dict[str, LabelCalibration]:
    questions, family, hashes = checklists(codebook), families(codebook), prompt_hashes(codebook)
    probes, truths = probes_for(codebook, labels)
    answers = ask(examiner, role, probes, [[q for x in t for q in questions[x]] for t in truths])
    rulings = [rulings_for(codebook, truth, index) for index, truth in enumerate(truths)]
    ruled = [
        (said[question], true)
        for own, said in zip(rulings, ask(examiner, role, probes, rulings), strict=True)
        for question, true in own.items()
        if question in said
    ]
    entries, ruling = {}, _separation(ruled, 0.0, assume=0.5).rule(_RULING)
    answering = levels(questions[PROPAGANDA], truths, answers) if PROPAGANDA in labels else None
    for name in dict.fromkeys(family[label] for label in labels):
        plain = {x: _plain(x, questions[x], truths, answers) for x in labels if family[x] == name}
        usual = median(term.centre for score in plain.values() for term in score.values())
        alone = beside = plain, _separation(_scored(plain, truths, answers), usual)
        if name == "narrative":
            contrasted = _contrasted(plain, codebook, truths, answers)
            pairs = _scored(contrasted, truths, answers)
            found = _separation(pairs, usual)
            measured = sum(true for _, true in pairs) >= _FEWEST_POSITIVES
            if measured and found.gap * beside[1].noise > beside[1].gap * found.noise:
                alone = contrasted, found
        for label in plain:
            entries[label] = LabelCalibration(
                prompt_hash=hashes[label],
                method="probes",
                beside_screener=answering.rule(label, questions[label])
                if answering and name != "narrative"
                else beside[1].rule(plain[label]),
                alone=alone[1].rule(alone[0][label], base=logit(_BASE_RATES[name])),
                ruling=ruling,
            )
    return entries


def measure_biases(
    codebook: Codebook, examiner: Examiner, role: Role, labels: Collection[str]
) -> dict[str, LabelCalibration]:
    """For new labels, which are otherwise calibrated on the user's own posts.

    `alone` has each question's usual answer, its spread, and how far above it a plain case lies.
    """
    questions, hashes = checklists(codebook), prompt_hashes(codebook)
    probes, truths = bias_probes(codebook, labels)
    answers = ask(examiner, role, probes, [[q for x in t for q in questions[x]] for t in truths])
    entries = {}
    for label in labels:
        score = _plain(label, questions[label], truths, answers)
        pairs = _scored({label: score}, truths, answers)
        true, false = (
            [z for z, truth in pairs if truth is side] or [0.0] for side in (True, False)
        )
        entries[label] = LabelCalibration(
            prompt_hash=hashes[label],
            method="probes",
            beside_screener=Rule(),
            alone=Rule(terms=score, separation=fmean(true), spread=pstdev(false)),
        )
    return entries


def _plain(label: str, questions: Sequence[str], truths: Truths, answers: Answers) -> Score:
    """The mean answer, less each question's usual one where the label is false: its bias."""
    false = [said for t, said in zip(truths, answers, strict=True) if t.get(label) is False]
    return {
        q: Term(weight=1 / len(questions), centre=median([s[q] for s in false if q in s] or [0.0]))
        for q in questions
    }


def _contrasted(
    plain: Mapping[str, Score], codebook: Codebook, truths: Truths, answers: Answers
) -> dict[str, Score]:
    """Scores for a weak model, which leans to yes on every question about some posts, and whose
    answers range more widely on some questions than on others."""
    actors, scores = {narrative.id: narrative.actor for narrative in codebook.narratives}, {}
    for label, own in plain.items():
        siblings = [plain[x] for x in plain if x != label and actors[x] == actors[label]]
        scores[label] = {
            q: Term(weight=-_SIBLINGS * term.weight / len(siblings), centre=term.centre)
            for sibling in siblings
            for q, term in sibling.items()
        } | own
    spreads = {
        label: max(pstdev([z for z, _ in _scored({label: own}, truths, answers)] or [0.0]), 0.1)
        for label, own in scores.items()
    }
    usual = median(spreads.values())
    return {
        label: {
            q: Term(weight=term.weight * usual / spreads[label], centre=term.centre)
            for q, term in own.items()
        }
        for label, own in scores.items()
    }


def _scored(
    scores: Mapping[str, Score], truths: Truths, answers: Answers
) -> list[tuple[float, bool]]:
    return [
        (
            sum(t.weight * t.surprise(said[q], 0) for q, t in score.items() if q in said),
            truth[label],
        )
        for truth, said in zip(truths, answers, strict=True)
        for label, score in scores.items()
        if label in truth and any(t.weight > 0 and q in said for q, t in score.items())
    ]


def _separation(
    pairs: Sequence[tuple[float, bool]], usual: float, assume: float = _ASSUMED_ACCURACY
) -> _Separation:
    """`usual` is the model's answer where a label is false, from which the scores are counted."""
    true, false = ([score for score, truth in pairs if truth is value] for value in (True, False))
    if min(len(true), len(false)) < _FEWEST_POSITIVES:
        noise = max(pstdev(false or [0.0]), 0.25)
        # A model that is sure of its noes has to come most of the way to a yes.
        expected = max(2 * noise, -usual)
        gap = max(fmean([expected, expected, *true]), expected / 2)
        return _Separation(gap / 2, gap, noise, assume)
    gap = fmean(true) - fmean(false)
    if gap <= 0:
        return _Separation(0, 1, 1, 0.5)

    def accuracy(pivot: float) -> float:
        hits = (sum(score > pivot for score in true) + 0.5) / (len(true) + 1)
        return (hits + (sum(score <= pivot for score in false) + 0.5) / (len(false) + 1)) / 2

    # Halfway between the means, unless a pivot near there does better.
    pivot = max((fmean(false) + gap * share for share in (0.5, 0.4, 0.6, 0.3)), key=accuracy)
    noise = math.hypot(pstdev(true), pstdev(false)) / math.sqrt(2)
    return _Separation(pivot, gap, noise, max(accuracy(pivot), 0.5))
