"""The four tasks, each with its metrics and its baseline."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from diplolens.codebook.schema import Codebook
from diplolens.evaluation.metrics import Hierarchy, Narratives
from diplolens.evaluation.resampling import Flags, Totals, bootstrap
from diplolens.evaluation.table import Given, PairTable
from diplolens.signals.maths import Floats

TRUE, FALSE = "true", "false"
HEADLINES = {"1A": "f1", "1B": "icm", "1C": "icm", "narratives": "f1_avg"}
"""Each task, and the metric that stands for it in a summary."""


def scores(
    table: PairTable, task: str, rows: Flags, totals: Totals, *, baseline: bool = False
) -> dict[str, Floats]:
    """Each metric on these posts. With `baseline`, for always giving the most frequent class."""
    if task == "narratives":
        return _narrative_scores(table, rows, totals, baseline)
    return {name: metric(totals) for name, metric in _metrics(table, task, rows, baseline).items()}


def _metrics(
    table: PairTable, task: str, rows: Flags, baseline: bool
) -> dict[str, Callable[[Totals], Floats]]:
    own = table.tasks[task]
    classes = [*([TRUE] if task == "1A" else (f"{task} {label}" for label in own.labels)), FALSE]
    gold = _with_negative(own.gold, rows)
    said = _most_frequent(gold, classes) if baseline else _with_negative(own.said, rows)
    level = Hierarchy(gold, said, classes, _parents(table.codebook))
    micro = {"micro_f1": partial(level.micro_f1, negative=FALSE)} if task == "1C" else {}
    return {"icm": level.icm, "f1": level.f1, **micro}


def _with_negative(given: Given, rows: Flags) -> Flags:
    """The flags, and a last column for the posts that are known to have none."""
    flags = given.flags.compress(rows, axis=0)
    return np.column_stack([flags, given.known[rows] & ~flags.any(1)])


def _parents(codebook: Codebook) -> dict[str, str | None]:
    parents: dict[str, str | None] = {TRUE: None, FALSE: None}
    parents |= {f"1B {group.id}": TRUE for group in codebook.groups}
    parents |= {f"1C {t.id}": f"1B {t.group}" if t.group else TRUE for t in codebook.techniques}
    return parents


def _narrative_scores(
    table: PairTable, rows: Flags, totals: Totals, baseline: bool
) -> dict[str, Floats]:
    own, actors = table.tasks["narratives"], table.actors[rows]
    gold, leaning, said = (
        flags.compress(rows, axis=0) for flags in (own.gold.flags, own.leaning, own.said.flags)
    )
    present = set(actors.tolist())
    for actor in present if baseline else ():
        theirs = actors == actor
        said[theirs] = _most_frequent(gold[theirs], own.labels)
    kept = [n.actor in (*present, None) or None in present for n in table.codebook.narratives]
    gold, leaning, said = (flags.compress(kept, axis=1) for flags in (gold, leaning, said))
    return Narratives(gold, leaning, said, totals).overall()


def _most_frequent(gold: Flags, classes: Sequence[str]) -> Flags:
    """The commonest class, given to every post. Of equals, it is the one that is seen first."""
    ranks = list(zip(-np.count_nonzero(gold, axis=0), gold.argmax(0), classes, strict=True))
    return np.tile([rank == min(ranks) and rank[0] < 0 for rank in ranks], (len(gold), 1))


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float
    """`low` and `high` bound a 95% bootstrap interval."""

    def shown(self, sign: str = "") -> str:
        return f"{self.value:{sign}.3f} ({self.low:{sign}.2f} to {self.high:{sign}.2f})"


class Figure(NamedTuple):
    value: float
    draws: Floats
    """Its value on each resample."""

    @classmethod
    def of(cls, samples: Floats) -> Figure:
        """From a metric's value on each sample of `bootstrap`."""
        return cls(float(samples[0]), samples[1:])

    def __sub__(self, other: Figure) -> Figure:
        """Paired, as both were scored on the same resamples."""
        return Figure(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.nanpercentile(self.draws, [2.5, 97.5]).tolist()
        return low, high

    def __str__(self) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(self.value, *self.interval)


def headlines(table: PairTable) -> dict[str, Figure]:
    """The headline metric of each task that has posts to be scored on."""
    found = {}
    for task, metric in HEADLINES.items():
        if (rows := table.scorable(task)).any():
            values = scores(table, task, rows, bootstrap(int(rows.sum())))[metric]
            found[task] = Figure.of(values)
    return found
