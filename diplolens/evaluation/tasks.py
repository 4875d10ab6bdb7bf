"""The four tasks: which posts each is scored on, and with what metrics."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from diplolens.codebook.schema import Codebook
from diplolens.evaluation.metrics import Hierarchy, Narratives
from diplolens.evaluation.pairing import Pair
from diplolens.posts.post import Labels
from diplolens.signals.maths import Floats

TRUE, FALSE = "true", "false"
HEADLINES = {"1A": "f1", "1B": "icm", "1C": "icm", "narratives": "f1_avg"}
"""Each task, and the metric that stands for it in a summary."""
Scorer = Callable[[NDArray[np.int64]], dict[str, Floats]]
"""Takes a row of posts' indices for each resample, and gives each metric on each."""
_Case = tuple[frozenset[str], frozenset[str], frozenset[str]]
_RESAMPLES = 1000
_RESAMPLED_AT_ONCE = 5_000_000


@lru_cache(maxsize=1 << 14)
def classes(task: str, labels: Labels) -> frozenset[str] | None:
    """What a post has at one level, or None if that is not known."""
    if task == "narratives":
        return labels.narratives
    if task == "1A":
        flag = labels.propaganda
        return None if flag is None else frozenset([TRUE if flag else FALSE])
    if (own := labels.groups if task == "1B" else labels.techniques) is None:
        return None
    return frozenset([f"{task} {name}" for name in own] or [FALSE])


def scorable(task: str, pairs: Sequence[Pair]) -> list[Pair]:
    known = [pair for pair in pairs if classes(task, pair.gold) is not None]
    if task in ("1B", "1C"):
        known = [pair for pair in known if pair.gold.all_levels]
        only_1a = any(p.gold.propaganda for p in pairs) and not any(
            p.gold.propaganda for p in known
        )
        only_1b = any(p.gold.groups and p.gold.techniques is None for p in pairs)
        if only_1a or (only_1b and task == "1C"):
            return []
    return known


def scorer(
    task: str, pairs: Sequence[Pair], codebook: Codebook, *, baseline: bool = False
) -> Scorer:
    gold = [classes(task, pair.gold) or frozenset() for pair in pairs]
    said = [classes(task, pair.said) or frozenset() for pair in pairs]
    if baseline:
        said = _most_frequent(
            gold, [pair.post.actor if task == "narratives" else None for pair in pairs]
        )
    # Posts that are alike in their gold and their prediction are scored as one, with a count.
    kinds: dict[_Case, int] = {}
    cases = zip(gold, said, (pair.gold.leaning for pair in pairs), strict=True)
    kind = np.array([kinds.setdefault(case, len(kinds)) for case in cases])
    score = _metrics(task, [*kinds], {pair.post.actor for pair in pairs}, codebook)
    return lambda draws: score(
        np.array([np.bincount(kind[draw], minlength=len(kinds)) for draw in draws], np.float64)
    )


def _metrics(
    task: str, cases: Sequence[_Case], actors: set[str | None], codebook: Codebook
) -> Callable[[Floats], dict[str, Floats]]:
    gold, said, leaning = zip(*cases, strict=True)
    if task == "narratives":
        labels = [n.id for n in codebook.narratives if n.actor in (*actors, None) or None in actors]
        return Narratives(gold, leaning, said, labels).overall
    parents: dict[str, str | None] = {TRUE: None, FALSE: None}
    parents |= {f"1B {group.id}": TRUE for group in codebook.groups}
    parents |= {f"1C {t.id}": f"1B {t.group}" if t.group else TRUE for t in codebook.techniques}
    level = Hierarchy(gold, said, parents)
    metrics: dict[str, Callable[[Floats], Floats]] = {"icm": level.icm, "f1": level.f1}
    if task == "1C":
        metrics["micro_f1"] = partial(level.micro_f1, negative=FALSE)
    return lambda counts: {name: metric(counts) for name, metric in metrics.items()}


def _most_frequent(
    gold: Sequence[frozenset[str]], strata: Sequence[str | None]
) -> list[frozenset[str]]:
    counts: dict[str | None, Counter[str]] = {stratum: Counter() for stratum in strata}
    for own, stratum in zip(gold, strata, strict=True):
        counts[stratum].update(sorted(own))
    return [frozenset(name for name, _ in counts[stratum].most_common(1)) for stratum in strata]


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

    def __sub__(self, other: "Figure") -> "Figure":
        """Paired, as both were scored on the same resamples."""
        return Figure(self.value - other.value, self.draws - other.draws)

    @property
    def interval(self) -> tuple[float, float]:
        low, high = np.nanpercentile(self.draws, [2.5, 97.5]).tolist()
        return low, high

    def __str__(self) -> str:
        return "{:.3f} ({:.3f} to {:.3f})".format(self.value, *self.interval)


def headline(task: str, pairs: Sequence[Pair], codebook: Codebook) -> Figure:
    score, metric = scorer(task, pairs, codebook), HEADLINES[task]
    value = float(score(np.arange(len(pairs))[None])[metric][0])
    return Figure(value, bootstrap(score, len(pairs))[metric])


def bootstrap(score: Scorer, posts: int) -> dict[str, Floats]:
    """Each metric on each resample. The resamples depend only on the number of posts."""
    rng, size = np.random.default_rng(0), max(1, _RESAMPLED_AT_ONCE // posts)
    sizes = (min(size, _RESAMPLES - start) for start in range(0, _RESAMPLES, size))
    chunks = [score(rng.integers(posts, size=(rows, posts))) for rows in sizes]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}
