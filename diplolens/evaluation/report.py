"""`evaluate`: scoring a file of labels against gold labels."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from diplolens.errors import DiplolensError, explained
from diplolens.evaluation.metrics import Narratives, auc, calibration_error
from diplolens.evaluation.pairing import pair_up, read_labels
from diplolens.evaluation.resampling import Flags, bootstrap, observed
from diplolens.evaluation.table import PairTable
from diplolens.evaluation.tasks import HEADLINES, Figure, Interval, scores
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import Source, codebook_for, name_of, records
from diplolens.signals.maths import Floats

ENOUGH_CASES = 20
_BY_LABEL = ("1A", "1C", "narratives")
_CALIBRATED = ("1A", "narratives")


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
    table = PairTable(pairs, book)
    return Evaluation(
        posts=len(pairs),
        failed=sum(pair.predicted is not None and pair.predicted.labels is None for pair in pairs),
        missing=sum(pair.predicted is None for pair in pairs),
        not_in_gold=len(said.posts) - sum(pair.predicted is not None for pair in pairs),
        overall=_tasks(table),
        by_language=_grouped(table, np.array([pair.post.language for pair in pairs], object)),
        by_actor=_grouped(table, table.actors),
        labels={x: own for task in _BY_LABEL for x, own in _each_label(table, task).items()},
        scored=said.whose,
        against=truth.whose,
    )


def _reviewed(source: Source) -> Source:
    if not any(record.cells.get("review") for record in records(source, Layout())):
        raise DiplolensError(f"{name_of(source)} has no reviews to score against. Give --gold.")
    return source


def _grouped(table: PairTable, groups: NDArray[np.object_]) -> dict[str, dict[str, TaskScores]]:
    names = sorted(set(groups.tolist()) - {None})
    return {name: _tasks(table, groups == name) for name in names}


def _tasks(table: PairTable, among: Flags | bool = True) -> dict[str, TaskScores]:
    scorable = {task: table.scorable(task, among) for task in HEADLINES}
    return {task: _task(table, task, rows) for task, rows in scorable.items() if rows.any()}


def _task(table: PairTable, task: str, rows: Flags) -> TaskScores:
    posts, baseline = int(rows.sum()), scores(table, task, rows, observed, baseline=True)
    found = {}
    for name, samples in scores(table, task, rows, bootstrap(posts)).items():
        if not np.isnan((figure := Figure.of(samples)).value):
            found[name] = Score(figure.value, *figure.interval, baseline[name].item())
    if task not in _CALIBRATED:
        return TaskScores(posts, found, None)
    chances, truth = _cases(table.chances(task)[rows], table.tasks[task].gold.flags[rows])
    return TaskScores(posts, found, calibration_error(chances, truth) if chances.size else None)


def _cases(chances: Floats, gold: Flags) -> tuple[Floats, Floats]:
    """Each probability that there is, and whether the gold has that label."""
    known = np.isfinite(chances)
    return chances[known], gold[known].astype(np.float64)


def _each_label(table: PairTable, task: str) -> dict[str, LabelScores]:
    own, rows = table.tasks[task], table.scorable(task)
    if task == "1C":  # These are in no overall score, as some of their techniques are unknown.
        rows |= own.gold.known & own.uncoded.any(1)
    gold, said, chances = own.gold.flags[rows], own.said.flags[rows], table.chances(task)[rows]
    f1 = Narratives(gold, own.leaning[rows], said, observed).each()
    hits, claimed, support = (flags.sum(0).tolist() for flags in (gold & said, said, gold))
    found = {}
    for n in np.flatnonzero(~own.uncoded[rows].all(0)):
        strict, lenient, average = (float(values[0, n]) for values in f1.values())
        found[own.labels[n]] = LabelScores(
            precision=hits[n] / max(claimed[n], 1),
            recall=hits[n] / max(support[n], 1),
            f1=strict,
            support=support[n],
            too_few=support[n] < ENOUGH_CASES,
            f1_lenient=lenient if task == "narratives" else None,
            f1_avg=average if task == "narratives" else None,
            auc=auc(*_cases(chances[:, n], gold[:, n])),
            predicted=claimed[n],
        )
    return found
