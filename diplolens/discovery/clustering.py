"""Finding each actor's recurring claims, by spectral clustering of its posts."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.extmath import randomized_svd

from diplolens.discovery.claims import FEWEST_POSTS, Claim
from diplolens.discovery.corpus import Corpus
from diplolens.discovery.features import features_of, is_routine, sample_of
from diplolens.screener.embedding import unit
from diplolens.screener.ngrams import Ints
from diplolens.signals.maths import Floats

_MOST_BY_DEFAULT, _FEWEST_CLUSTERS = 15, 4
_NEIGHBOURS = 15
_LEAST_COHESION = 0.08
"""The mean similarity of a cluster's posts below which they share no claim."""
_CLOSE, _FAIRLY_CLOSE = 0.8, 0.6
"""Similarity to a cluster's centre, over that of its median post. A post is in every cluster that
it is close to, and in the nearest if it is fairly close."""
_TWINS = 0.6
"""Two clusters are one if their posts are this similar to the other's, against their own."""


@dataclass(frozen=True)
class _ActorPosts:
    name: str | None
    positions: Ints
    """In the corpus."""
    features: Floats
    sample: Ints
    """The rows of `features` that are clustered."""

    @classmethod
    def of(cls, corpus: Corpus, name: str | None, positions: Ints) -> Self:
        return cls(name, positions, features_of(corpus, positions), sample_of(corpus, positions))

    @property
    def default_count(self) -> int:
        return min(math.ceil(0.75 * math.sqrt(len(self.sample))), _MOST_BY_DEFAULT)


def find_claims(corpus: Corpus, count: int | None = None) -> list[Claim]:
    """At most `count` claims, actor by actor and the largest first."""
    actors = [_ActorPosts.of(corpus, name, positions) for name, positions in corpus.by_actor()]
    sizes = [len(actor.sample) for actor in actors]
    counts = shares(count, sizes) if count else [actor.default_count for actor in actors]
    return [
        claim
        for actor, own in zip(actors, counts, strict=True)
        if own and len(actor.sample) >= 2 * FEWEST_POSTS
        for claim in _claims_of(corpus, actor, own)
    ]


def shares(count: int, sizes: Sequence[int]) -> list[int]:
    """A count shared out by the square roots of the sizes, once each has had one."""
    places = (
        (-math.inf if place == 0 else -math.sqrt(size) / place, -size, actor)
        for actor, size in enumerate(sizes)
        for place in range(min(count, size // FEWEST_POSTS))
    )
    winners = [actor for *_, actor in heapq.nsmallest(count, places)]
    return [winners.count(actor) for actor in range(len(sizes))]


def _claims_of(corpus: Corpus, actor: _ActorPosts, count: int) -> list[Claim]:
    features, positions = actor.features, actor.positions
    wanted = max(count, min(actor.default_count, _FEWEST_CLUSTERS))
    clusters = _cluster(features, actor.sample, wanted)
    routine = [own for own in clusters if is_routine(corpus, positions[own])]
    if routine:
        # The rest is clustered again, so that routine posts take none of the count.
        clusters = _cluster(features, np.setdiff1d(actor.sample, np.concatenate(routine)), wanted)
    clusters = _without_twins(features, clusters)
    closeness = _closeness(features, [*clusters, *routine])
    is_member, claims = _membership(closeness), []
    for column, own in enumerate(clusters):
        recurs = is_member[actor.sample, column].sum() >= FEWEST_POSTS
        cohesive = _cohesion(features[own]) >= _LEAST_COHESION
        if recurs and cohesive and not is_routine(corpus, positions[own]):
            members = np.flatnonzero(is_member[:, column])
            order = np.argsort(-closeness[members, column], kind="stable")
            claims.append(Claim(actor.name, positions[members[order]]))
    return sorted(claims, key=lambda claim: -len(claim.members))[:count]


def _cluster(features: Floats, rows: Ints, count: int) -> list[Ints]:
    """The rows of each cluster that has enough of them."""
    if (count := min(count, len(rows) // FEWEST_POSTS)) < 2:
        return [rows] * count
    neighbours = min(max(len(rows) // (2 * count), FEWEST_POSTS), _NEIGHBOURS)
    graph = kneighbors_graph(features[rows], neighbours, include_self=True)
    graph = sparse.csr_array(graph + graph.T)
    scaling = sparse.diags_array(graph.sum(1) ** -0.5)
    # scikit-learn's own spectral embedding needs a connected graph, which distinct claims are not.
    shifted = scaling @ graph @ scaling + sparse.eye_array(len(rows))
    coordinates, _, _ = randomized_svd(shifted, count, n_iter=40, random_state=0)
    labels = KMeans(count, n_init=5, random_state=0).fit_predict(unit(coordinates))
    return [own for label in range(count) if len(own := rows[labels == label]) >= FEWEST_POSTS]


def _closeness(features: Floats, clusters: Sequence[Ints]) -> Floats:
    """Post by cluster: its similarity to the centre, over that of the cluster's median post."""
    centres = np.zeros((len(clusters), features.shape[1]), np.float32)
    for centre, own in zip(centres, clusters, strict=True):
        centre += features[own].mean(0)
        centre /= max(float(np.median(features[own] @ centre)), 1e-6)
    closeness: Floats = features @ centres.T
    return closeness


def _membership(closeness: Floats) -> NDArray[np.bool]:
    nearest = closeness == closeness.max(1, keepdims=True, initial=0)
    is_member: NDArray[np.bool] = (closeness > _CLOSE) | (nearest & (closeness > _FAIRLY_CLOSE))
    return is_member


def _without_twins(features: Floats, clusters: list[Ints]) -> list[Ints]:
    while len(clusters) > 1:
        means = np.array([features[own].mean(0) for own in clusters])
        within = np.array([max(_cohesion(features[own]), _LEAST_COHESION) for own in clusters])
        likeness = np.triu(means @ means.T / np.sqrt(np.outer(within, within)), 1)
        if likeness.max() < _TWINS:
            break
        first, second = divmod(int(likeness.argmax()), len(clusters))
        others = [own for index, own in enumerate(clusters) if index not in (first, second)]
        clusters = [*others, np.concatenate([clusters[first], clusters[second]])]
    return clusters


def _cohesion(vectors: Floats) -> float:
    """The mean similarity of two different rows."""
    total, count = vectors.sum(0), len(vectors)
    return float((total @ total - count) / (count * (count - 1)))
