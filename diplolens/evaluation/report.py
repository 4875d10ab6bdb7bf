"""`evaluate`: scoring a file of labels against gold labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError, explained
from diplolens.evaluation.metrics import Narratives, auc, calibration_error
from diplolens.evaluation.pairing import Pair, pair_up, read_labels
from diplolens.evaluation.tasks import (
    HEADLINES,
    Figure,
    Interval,
    bootstrap,
    scorable,
    scorer,
)
from diplolens.posts.post import Labels
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import Source, codebook_for, name_of, records
from diplolens.signals.maths import Floats

ENOUGH_CASES = 20


@dataclass(frozen=True)
class Score(Interval):
    baseline: float
    """What always giving the most frequent class would score."""


@dataclass(frozen=True)
class TaskScores:
    posts: int
    scores: dict[str, Score]
    calibration_error: float | None


@dataclass(frozen=True)
class LabelScores:
    precision: float
    recall: float
    f1: float
    support: int
    too_few: bool
    f1_lenient: float | None = None
    f1_avg: float | None = None
    auc: float | None = None
    predicted: int = 0
    """The posts that were given the label. `support` counts those that have it in the gold."""


@dataclass(frozen=True)
class Evaluation:
    posts: int
    failed: int
    missing: int
    """Gold posts that failed or are missing stay in the scores, as wrong."""
    not_in_gold: int
    overall: dict[str, TaskScores]
    by_language: dict[str, dict[str, TaskScores]]
    by_actor: dict[str, dict[str, TaskScores]]
    labels: dict[str, LabelScores]
    scored: str
    against: str
    """Whose labels `scored` and `against` are: a model's, a reviewer's or a file's."""


def evaluate(
    labels: Source, gold: Source | None = None, *, codebook: str | Path | None = None
) -> Evaluation:
    """Without `gold`, a reviewed run's verdicts are scored against its reviews."""
    with explained():
        book = codebook_for([labels, gold or labels], codebook)
        truth = read_labels(gold or _reviewed(labels), book, gold=True)
        pairs = pair_up(said := read_labels(labels, book), truth)
    return Evaluation(
        posts=len(pairs),
        failed=sum(pair.predicted is not None and pair.predicted.labels is None for pair in pairs),
        missing=sum(pair.predicted is None for pair in pairs),
        not_in_gold=len(said.posts) - sum(pair.predicted is not None for pair in pairs),
        overall=_tasks(pairs, book),
        by_language=_grouped(pairs, "language", book),
        by_actor=_grouped(pairs, "actor", book),
        labels=_each_label(pairs, book),
        scored=said.whose,
        against=truth.whose,
    )


def _reviewed(source: Source) -> Source:
    if not any(record.cells.get("review") for record in records(source, Layout())):
        raise DiplolensError(f"{name_of(source)} has no reviews to score against. Give --gold.")
    return source


def _grouped(pairs: Sequence[Pair], by: str, book: Codebook) -> dict[str, dict[str, TaskScores]]:
    names = sorted({getattr(pair.post, by) for pair in pairs} - {None})
    return {n: _tasks([p for p in pairs if getattr(p.post, by) == n], book) for n in names}


def _tasks(pairs: Sequence[Pair], codebook: Codebook) -> dict[str, TaskScores]:
    found = {}
    for task in HEADLINES:
        if (task != "1B" or codebook.groups) and (own := scorable(task, pairs)):
            score, everyone = scorer(task, own, codebook), np.arange(len(own))[None]
            baseline = scorer(task, own, codebook, baseline=True)(everyone)
            draws = bootstrap(score, len(own))
            scores = {
                name: Score(
                    float(value), *Figure(value, draws[name]).interval, baseline[name].item()
                )
                for name, (value,) in score(everyone).items()
                if not np.isnan(value)
            }
            found[task] = TaskScores(len(own), scores, _calibration(task, own, codebook))
    return found


def _calibration(task: str, pairs: Sequence[Pair], codebook: Codebook) -> float | None:
    labels = {"1A": [PROPAGANDA], "narratives": [narrative.id for narrative in codebook.narratives]}
    cases = _cases(labels.get(task, []), pairs, [_given(pair.gold) for pair in pairs])
    return calibration_error(*cases) if cases.size else None


def _cases(labels: Sequence[str], pairs: Sequence[Pair], gold: Sequence[set[str]]) -> Floats:
    """Two rows: each probability that one of the labels was given, and whether the gold has it."""
    cases = [
        (pair.predicted.probabilities[label], label in true)
        for pair, true in zip(pairs, gold, strict=True)
        for label in labels
        if pair.predicted
        and label in pair.predicted.probabilities
        and label not in pair.gold.uncoded
    ]
    return np.array(cases, np.float64).reshape(-1, 2).T


def _given(labels: Labels) -> set[str]:
    root = [PROPAGANDA] if labels.propaganda else []
    return {*root, *(labels.techniques or ()), *(labels.narratives or ())}


def _each_label(pairs: Sequence[Pair], codebook: Codebook) -> dict[str, LabelScores]:
    found = {}
    by_task = {
        "1A": [PROPAGANDA],
        "1C": [t.id for t in codebook.techniques],
        "narratives": [n.id for n in codebook.narratives],
    }
    for task, labels in by_task.items():
        own = scorable(task, pairs)
        if task == "1C":  # These are in no overall score, as some of their techniques are unknown.
            own += [
                p for p in pairs if p.gold.techniques is not None and p.gold.uncoded & {*labels}
            ]
        if not (labels := [x for x in labels if any(x not in pair.gold.uncoded for pair in own)]):
            continue
        gold, said = [_given(pair.gold) for pair in own], [_given(pair.said) for pair in own]
        leaning = [pair.gold.leaning for pair in own]
        f1 = Narratives(gold, leaning, said, labels).each(np.ones((1, len(own))))
        support, claimed = Counter(n for s in gold for n in s), Counter(n for s in said for n in s)
        hits = Counter(n for true, given in zip(gold, said, strict=True) for n in true & given)
        for index, label in enumerate(labels):
            strict, lenient, average = (float(scores[0, index]) for scores in f1.values())
            precision, recall = (hits[label] / max(total[label], 1) for total in (claimed, support))
            lenient_f1, mean = (lenient, average) if task == "narratives" else (None, None)
            too_few, ranking = support[label] < ENOUGH_CASES, auc(*_cases([label], own, gold))
            found[label] = LabelScores(
                precision,
                recall,
                strict,
                support[label],
                too_few,
                lenient_f1,
                mean,
                ranking,
                claimed[label],
            )
    return found
