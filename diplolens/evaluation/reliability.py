"""Krippendorff's alpha and Cohen's kappa for one yes-or-no label, with intervals.

`codes` has a row for each post and a column for each coder: 1, 0, or NaN for no code. `counts` has
a row for each resample, which says how often each post is in it.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from diplolens.signals.maths import Floats

_RESAMPLES = 2000


@dataclass(frozen=True)
class Reliability:
    """A coefficient is None where it is undefined: with no posts, or with all codes the same."""

    alpha: float | None
    alpha_interval: tuple[float, float] | None
    kappa: float | None
    """With more than two coders, the mean over their pairs (Light's kappa)."""
    kappa_interval: tuple[float, float] | None
    posts: int
    """Those that two or more coded."""
    cases: int
    """Of those, the posts that anyone gave the label."""
    agreed: int
    """Of those, the posts on which all codes are the same."""


def reliability(codes: Floats) -> Reliability:
    codes = codes[(~np.isnan(codes)).sum(1) > 1]
    if not len(codes):
        return Reliability(None, None, None, None, 0, 0, 0)
    codes = codes[:, ~np.isnan(codes).all(0)]
    # Posts with the same codes are taken together. NaN would never equal itself.
    kinds, seen = np.unique(np.nan_to_num(codes, nan=-1), axis=0, return_counts=True)
    kinds, counts = np.where(kinds < 0, np.nan, kinds), seen[None].astype(np.float64)
    drawn, draws = _resampled(kinds, counts[0])
    pairs = [[*pair] for pair in combinations(range(codes.shape[1]), 2)]
    pairs = [pair for pair in pairs if not np.isnan(_kappa(kinds[:, pair], counts)[0])]
    alpha = _estimate(_alpha(kinds, counts), _alpha(drawn, draws))
    kappa = _estimate(_mean_kappa(kinds, counts, pairs), _mean_kappa(drawn, draws, pairs))
    most, least = np.nanmax(codes, 1), np.nanmin(codes, 1)
    return Reliability(*alpha, *kappa, len(codes), int(most.sum()), int((most == least).sum()))


def _resampled(kinds: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """The Bayesian bootstrap, with Jeffreys's prior for two coders and its like for more.

    The plain bootstrap would call agreement certain where a label's few cases are all agreed on.
    """
    coders = kinds.shape[1]
    alone = np.eye(coders)
    unseen = np.vstack([np.zeros(coders), np.ones(coders), alone, 1 - alone])
    prior = np.r_[0.5, 0.5, np.full(2 * coders, 0.5 / coders)]
    shares = np.random.default_rng(0).dirichlet(np.r_[counts, prior], _RESAMPLES)
    return np.vstack([kinds, unseen]), shares * counts.sum()


def _estimate(value: Floats, draws: Floats) -> tuple[float | None, tuple[float, float] | None]:
    if np.isnan(point := float(value[0])):
        return None, None
    low, high = np.nanpercentile(draws, [2.5, 97.5]).tolist()
    return point, (min(low, point), max(high, point))


def _alpha(codes: Floats, counts: Floats) -> Floats:
    yes, no = (codes == 1).sum(1), (codes == 0).sum(1)
    observed, all_yes, all_no = counts @ (yes * no / (yes + no - 1)), counts @ yes, counts @ no
    return _beyond_chance(observed * (all_yes + all_no - 1), all_yes * all_no)


def _kappa(codes: Floats, counts: Floats) -> Floats:
    both = ~np.isnan(codes).any(1)
    (first, second), counts = codes[both].T, counts[:, both]
    expected = (counts @ first) * (counts @ (1 - second)) + (counts @ second) * (
        counts @ (1 - first)
    )
    return _beyond_chance(counts @ (first != second) * counts.sum(1), expected)


def _mean_kappa(codes: Floats, counts: Floats, pairs: list[list[int]]) -> Floats:
    each = [_kappa(codes[:, pair], counts) for pair in pairs] or [np.full(len(counts), np.nan)]
    mean: Floats = np.mean(each, axis=0)
    return mean


def _beyond_chance(observed: Floats, expected: Floats) -> Floats:
    """From the disagreement that was seen, and that which chance would give."""
    ratio: Floats = np.divide(
        observed, expected, np.full_like(observed, np.nan), where=expected > 0
    )
    return 1 - ratio
