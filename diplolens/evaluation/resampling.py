"""The bootstrap. Every metric is worked out from totals over posts, so totals are resampled."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from diplolens.signals.maths import Floats

Flags = NDArray[np.bool_]
Totals = Callable[[Flags], Floats]
"""From flags with a row for each post, each column's total, with a row for each sample."""
_RESAMPLES = 1000
_MOST_BLOCKS = 3000
"""More posts are dealt at random into this many blocks, and the blocks are resampled. That gives
the same spread, at a cost that does not grow with the resamples times the posts."""


def observed(flags: Flags) -> Floats:
    """The totals of the posts as they are, as the only sample."""
    totals: Floats = np.count_nonzero(flags, axis=0)[None].astype(np.float64)
    return totals


def bootstrap(posts: int) -> Totals:
    """The posts as they are, then each resample. These depend only on the number of posts."""
    weights = _weights(min(posts, _MOST_BLOCKS))
    if posts <= _MOST_BLOCKS:
        return lambda flags: (weights @ flags).astype(np.float64)
    order = np.random.default_rng(0).permutation(posts)

    def totals(flags: Flags) -> Floats:
        blocks = np.zeros((_MOST_BLOCKS, flags.shape[1]), np.float32)
        for start in range(0, posts, _MOST_BLOCKS):
            dealt = order[start : start + _MOST_BLOCKS]
            blocks[: len(dealt)] += flags.take(dealt, axis=0)
        return np.asarray(weights @ blocks, np.float64)

    return totals


@lru_cache(maxsize=2)
def _weights(blocks: int) -> Floats:
    """How often each block is in each sample."""
    draws = np.random.default_rng(0).integers(blocks, size=(_RESAMPLES, blocks))
    counts = (np.bincount(draw, minlength=blocks) for draw in draws)
    return np.array([np.ones(blocks), *counts], np.float32)
