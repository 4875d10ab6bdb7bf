"""Paired labels as arrays, with a row for each post."""

from collections.abc import Collection, Sequence
from functools import cached_property
from itertools import chain, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.evaluation.pairing import UNKNOWN, Pair
from diplolens.evaluation.resampling import Flags
from diplolens.posts.post import Labels
from diplolens.signals.maths import Floats

_FIELDS = {"1A": "propaganda", "1B": "groups", "1C": "techniques", "narratives": "narratives"}
_AS_SET = {True: frozenset([PROPAGANDA]), False: frozenset[str](), None: None}


class Given(NamedTuple):
    """What one side gives the posts in one task."""

    known: Flags
    flags: Flags
    """Post by label."""


class Task(NamedTuple):
    labels: list[str]
    gold: Given
    said: Given
    """Without the labels that the gold has no code for. Not known if the post failed."""
    leaning: Flags
    uncoded: Flags
    """Both are the gold's."""


class PairTable:
    def __init__(self, pairs: Sequence[Pair], codebook: Codebook) -> None:
        self.pairs, self.codebook = pairs, codebook
        gold = [pair.gold for pair in pairs]
        said = [(pair.predicted and pair.predicted.labels) or UNKNOWN for pair in pairs]
        self.actors = np.array([pair.post.actor for pair in pairs], object)
        self._all_levels = np.array([labels.all_levels for labels in gold])
        leaning, uncoded = _Column(gold, "leaning"), _Column(gold, "uncoded")
        self.tasks: dict[str, Task] = {}
        for task, labels in _labels(codebook).items():
            true, given = (_Column(side, _FIELDS[task]).given(labels) for side in (gold, said))
            # A group is never uncoded, though it may have the id of a technique.
            left_out = uncoded.given(labels).flags & (task != "1B")
            given = given._replace(flags=given.flags & ~left_out)
            self.tasks[task] = Task(labels, true, given, leaning.given(labels).flags, left_out)

    def scorable(self, task: str, among: Flags | bool = True) -> Flags:
        """Which of these posts the task is scored on."""
        rows: Flags = self.tasks[task].gold.known & among
        if task not in ("1B", "1C"):
            return rows
        rows &= self._all_levels
        propaganda, groups = (self.tasks[t].gold.flags.any(1) & among for t in ("1A", "1B"))
        only_1a = propaganda.any() and not propaganda[rows].any()
        only_1b = task == "1C" and not self.tasks[task].gold.known[groups].all()
        return rows & (bool(self.tasks[task].labels) and not only_1a and not only_1b)

    def chances(self, task: str) -> Floats:
        """The predicted probabilities, post by label. NaN where there is none, or no gold code."""
        return self._chances[task]

    @cached_property
    def _chances(self) -> dict[str, Floats]:
        each = [pair.predicted.probabilities if pair.predicted else {} for pair in self.pairs]
        labels = dict.fromkeys(label for task in self.tasks.values() for label in task.labels)
        column = {label: number for number, label in enumerate(labels)}
        rows = np.repeat(np.arange(len(each)), [*map(len, each)])
        # The last column takes the labels that the codebook lacks.
        columns = np.fromiter(map(column.get, chain.from_iterable(each), repeat(-1)), np.int64)
        chances = np.full((len(each), len(column) + 1), np.nan)
        chances[rows, columns] = np.fromiter(chain.from_iterable(c.values() for c in each), float)
        return {
            name: np.where(task.uncoded, np.nan, chances[:, [column[x] for x in task.labels]])
            for name, task in self.tasks.items()
        }


def _labels(codebook: Codebook) -> dict[str, list[str]]:
    return {
        "1A": [PROPAGANDA],
        "1B": [group.id for group in codebook.groups],
        "1C": [technique.id for technique in codebook.techniques],
        "narratives": [narrative.id for narrative in codebook.narratives],
    }


class _Column:
    """One field of many posts' labels. Few of its values differ, and each is looked at once."""

    def __init__(self, labels: Sequence[Labels], field: str) -> None:
        values = [*map(attrgetter(field), labels)]
        codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
        self._codes = np.fromiter(map(codes.__getitem__, values), np.int64, len(values))
        self._sets: list[Collection[str] | None] = [_AS_SET.get(value, value) for value in codes]

    def given(self, labels: Sequence[str]) -> Given:
        known = np.array([own is not None for own in self._sets])
        flags = np.array([[label in (own or ()) for label in labels] for own in self._sets], bool)
        return Given(known[self._codes], flags.take(self._codes, axis=0))
