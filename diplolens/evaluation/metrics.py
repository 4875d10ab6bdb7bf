"""The shared task's metrics.

Each takes `counts`, one row for each resample of the posts, saying how often each post is in it.
So one matrix product scores a whole bootstrap.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from diplolens.signals.maths import Floats

Sets = Sequence[Collection[str]]


def indicator(sets: Sets, classes: Sequence[str]) -> Floats:
    rows = [[name in own for name in classes] for own in sets]
    return np.array(rows, np.float64).reshape(len(sets), len(classes))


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

    def __init__(self, gold: Sets, predicted: Sets, parents: Mapping[str, str | None]) -> None:
        self._nodes = nodes = list(parents)
        self._gold, self._predicted = indicator(gold, nodes), indicator(predicted, nodes)
        self._parent = indicator([[parents[node] or ""] for node in nodes], nodes)
        above = np.linalg.inv(np.eye(len(nodes)) - self._parent).round()
        self._gold_paths, self._predicted_paths = (
            1.0 * (own @ above > 0) for own in (self._gold, self._predicted)
        )

    def icm(self, counts: Floats) -> Floats:
        """Normalised ICM (Amigó and Delgado, 2022).

        In a tree, a set's information is the sum over the edges that lead to its members. ICM then
        comes to the edges that both sides have, less those that only one has.
        """
        gold, predicted = self._gold_paths, self._predicted_paths
        support = counts @ gold
        information = -np.log2(np.maximum(support, 1) / np.maximum(counts.sum(1, keepdims=True), 1))
        edges = information - information @ self._parent.T
        raw = (edges * (counts @ (gold * predicted - np.abs(gold - predicted)))).sum(1)
        best = (edges * support).sum(1)
        return np.where(best > 0, np.clip(ratio(raw + best, 2 * best), 0, 1), np.nan)

    def f1(self, counts: Floats) -> Floats:
        hits, support = counts @ (self._gold * self._predicted), counts @ self._gold
        return macro(f1(hits, counts @ self._predicted - hits, support - hits), support)

    def micro_f1(self, counts: Floats, negative: str) -> Floats:
        """Over every class but the negative one."""
        kept = np.array([node != negative for node in self._nodes])
        gold, said = self._gold[:, kept], self._predicted[:, kept]
        return ratio(2 * counts @ (gold * said).sum(1), counts @ (gold + said).sum(1))


class Narratives:
    """Task 2. Saying yes to a leaning is an error when strict, and a hit when lenient."""

    def __init__(self, yes: Sets, leaning: Sets, predicted: Sets, labels: Sequence[str]) -> None:
        gold, said = indicator(yes, labels), indicator(predicted, labels)
        leans = indicator(leaning, labels) * (1 - gold)
        self._cells = said * gold, said * (1 - gold - leans), (1 - said) * gold, said * leans

    def each(self, counts: Floats, *, pooled: bool = False) -> dict[str, Floats]:
        tallies = [counts @ cell for cell in self._cells]
        hits, false_alarms, misses, leans = (t.sum(1) if pooled else t for t in tallies)
        strict, lenient = (
            f1(hits, false_alarms + leans, misses),
            f1(hits + leans, false_alarms, misses),
        )
        return {"strict": strict, "lenient": lenient, "avg": (strict + lenient) / 2}

    def overall(self, counts: Floats) -> dict[str, Floats]:
        micro = {f"f1_{name}": s for name, s in self.each(counts, pooled=True).items()}
        # A label that has no case on either side is left out of the mean.
        cases = counts @ sum(self._cells)
        return micro | {
            f"macro_f1_{name}": macro(s, cases) for name, s in self.each(counts).items()
        }


def calibration_error(chances: Floats, truth: Floats, bins: int = 10) -> float:
    """Expected calibration error, over bins of equal width."""
    index = np.minimum((chances * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(index, chances - truth)).sum() / len(chances))


def auc(chances: Floats, truth: Floats) -> float | None:
    """The chance that a true case is ranked above a false one, with ties counting half."""
    true, false = chances[truth == 1], np.sort(chances[truth == 0])
    below = np.searchsorted(false, true, "left") + np.searchsorted(false, true, "right")
    return float(below.mean() / 2 / len(false)) if len(true) and len(false) else None
