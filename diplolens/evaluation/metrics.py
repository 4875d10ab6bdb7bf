"""The shared task's metrics. Each takes `totals`, and gives a value for each of its samples."""

from collections.abc import Mapping, Sequence

import numpy as np

from diplolens.evaluation.resampling import Flags, Totals
from diplolens.signals.maths import Floats


def ratio(top: Floats, bottom: Floats) -> Floats:
    quotient: Floats = np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
    return quotient


def f1(hits: Floats, false_alarms: Floats, misses: Floats) -> Floats:
    return ratio(2 * hits, 2 * hits + false_alarms + misses)


def macro(scores: Floats, support: Floats) -> Floats:
    """The mean over the classes that have some support."""
    return ratio((scores * (support > 0)).sum(1), 1.0 * (support > 0).sum(1))


class Hierarchy:
    """One level of Task 1. A failed post's prediction is the empty set, which is never right."""

    def __init__(
        self, gold: Flags, said: Flags, classes: Sequence[str], parents: Mapping[str, str | None]
    ) -> None:
        """`gold` and `said` have a column for each of `classes`, which are nodes of `parents`."""
        self._gold, self._said, self._classes, nodes = gold, said, classes, list(parents)
        self._parent = np.array([[parents[a] == b for b in nodes] for a in nodes], np.float64)
        above = np.linalg.inv(np.eye(len(nodes)) - self._parent).round().astype(np.float32)
        self._paths = above[[*map(nodes.index, classes)]]

    def icm(self, totals: Totals) -> Floats:
        """Normalised ICM (Amigó and Delgado, 2022).

        In a tree, a set's information is the sum over the edges that lead to its members. ICM then
        comes to the edges that both sides have, less those that only one has.
        """
        gold, said = (own.astype(np.float32) @ self._paths > 0 for own in (self._gold, self._said))
        support, posts = totals(gold), totals(np.ones((len(gold), 1), bool))
        information = -np.log2(np.maximum(support, 1) / np.maximum(posts, 1))
        edges = information - information @ self._parent.T
        raw = (edges * (totals(gold & said) - totals(gold ^ said))).sum(1)
        best = (edges * support).sum(1)
        return np.where(best > 0, np.clip(ratio(raw + best, 2 * best), 0, 1), np.nan)

    def f1(self, totals: Totals) -> Floats:
        hits, false_alarms, misses = self._outcomes(totals)
        return macro(f1(hits, false_alarms, misses), hits + misses)

    def micro_f1(self, totals: Totals, negative: str) -> Floats:
        """Over every class but the negative one."""
        kept = [name != negative for name in self._classes]
        return f1(*(own[:, kept].sum(1) for own in self._outcomes(totals)))

    def _outcomes(self, totals: Totals) -> tuple[Floats, Floats, Floats]:
        """Each class's hits, false alarms and misses."""
        gold, said = self._gold, self._said
        return totals(gold & said), totals(said & ~gold), totals(gold & ~said)


class Narratives:
    """Task 2. Saying yes to a leaning is an error when strict, and a hit when lenient."""

    def __init__(self, gold: Flags, leaning: Flags, said: Flags, totals: Totals) -> None:
        wrong = said & ~gold
        cells = said & gold, wrong & ~leaning, gold & ~said, wrong & leaning
        self._tallies = [totals(cell) for cell in cells]

    def each(self, *, pooled: bool = False) -> dict[str, Floats]:
        hits, false_alarms, misses, leans = (t.sum(1) if pooled else t for t in self._tallies)
        strict, lenient = (
            f1(hits, false_alarms + leans, misses),
            f1(hits + leans, false_alarms, misses),
        )
        return {"strict": strict, "lenient": lenient, "avg": (strict + lenient) / 2}

    def overall(self) -> dict[str, Floats]:
        micro = {f"f1_{name}": s for name, s in self.each(pooled=True).items()}
        # A label that has no case on either side is left out of the mean.
        cases = np.sum(self._tallies, axis=0)
        return micro | {f"macro_f1_{name}": macro(s, cases) for name, s in self.each().items()}


def calibration_error(chances: Floats, truth: Floats, bins: int = 10) -> float:
    """Expected calibration error, over bins of equal width."""
    index = np.minimum((chances * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(index, chances - truth)).sum() / len(chances))


def auc(chances: Floats, truth: Floats) -> float | None:
    """The chance that a true case is ranked above a false one, with ties counting half."""
    true, false = chances[truth == 1], np.sort(chances[truth == 0])
    below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(below.mean() / 2 / len(false)) if len(true) and len(false) else None
