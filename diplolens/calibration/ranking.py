"""Scoring posts for labels that nobody has trained, from the embeddings of their descriptions.

A post's similarity to a description ranks it well, but has no fixed scale. So it is counted in
standard deviations of the user's own posts. That alone would give every label to the top tenth,
so the similarity must also be high in itself.
"""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from diplolens.codebook.schema import Codebook, Label
from diplolens.screener.embedding import embed, unit
from diplolens.signals.maths import Floats, logit
from diplolens.signals.weights import UNTRAINED
from diplolens.storage.stored import Numbers

_ORDINARY = (
    "A greeting, thanks or congratulations.",
    "A report of a meeting, a visit or a phone call.",
    "A practical notice, an invitation or an announcement.",
    "A neutral piece of news.",
    "A scientific study and its methods.",
    "Figures and statistics.",
    "A personal story or a remark about daily life.",
    "A comment on politics and government.",
    "Business, trade and the economy.",
    "Health, disease and medicine.",
    "Culture, sport and travel.",
    "War, security and conflict.",
)
"""A short or vague post is like every description. Its likeness to these is taken off."""
_FEWEST_POSTS = 50
"""A smaller file is filled up with the built-in invented posts."""
_FEEDBACK_FROM, _FEEDBACK_SHARE = 100, 0.05
"""In a file of this many posts, the best matches for a label add to its description."""
_SIBLINGS = 0.5
"""The share of a post's mean similarity to a label's siblings that is taken off."""
_BEHIND = 0.4
"""The share of a narrative's distance behind the post's best one that is taken off."""
_CUT = 1.2
"""In standard deviations above the mean post."""
_OF_THE_BEST = 0.55
"""A post needs this share of the similarity of the label's best matches."""
_PRESENT = 0.37
"""The less a label's best matches reach of this similarity, the more a post needs."""
_PLAIN = 0.18, 0.30
"""The range of the similarity that is enough alone. It is low if most posts are about the label."""
_TYPICAL = 0.15
"""The median similarity, in a file on a label's subject where most posts lack the label."""
_A_DEVIATION, _A_SIMILARITY = 1.5, 30.0
"""The log-odds that one unit of each is worth."""
_PROPAGANDA = 0.8
"""How much the shipped log-odds of propaganda count for a new technique."""
_THRESHOLD = logit(UNTRAINED.narrative)


class Scale(Numbers):
    """Turns a post's embedding into its standard score for one label."""

    weights: list[float]
    bias: float
    least_similarity: float
    enough_similarity: float

    @cached_property
    def vector(self) -> Floats:
        return np.array(self.weights)


class Match(NamedTuple):
    """How a post matches each of some sibling labels."""

    score: Floats
    above_least: Floats
    above_enough: Floats


@cache
def _invented() -> Floats:
    return embed([probe.text for probe in Codebook.load().probes])


@cache
def _ordinary() -> Floats:
    mean: Floats = embed(_ORDINARY).mean(0)
    return mean


@cache
def direction(label: Label) -> Floats:
    """Its product with a post's embedding is the similarity: under 0.1 for an unrelated post."""
    named, described, *shown = embed(
        [f"{label.name}. {label.description}", label.description, *label.examples]
    )
    meaning = unit(named / 2 + described)
    if shown:
        meaning = unit(meaning + np.mean(shown, 0) / 2)
    found: Floats = meaning - _ordinary()
    return found


def fit_scales(siblings: Sequence[Label], own: Floats) -> list[Scale]:
    """From the embeddings of the user's posts that these labels apply to. There may be none."""
    posts = np.vstack([own, _invented()[: max(_FEWEST_POSTS - len(own), 0)]]).astype(float)
    centred, directions = posts - posts.mean(0), np.array([direction(x) for x in siblings])
    others = (directions.sum(0) - directions) / max(len(siblings) - 1, 1)
    weights = _standardised(directions - _SIBLINGS * others, centred)
    if len(own) >= _FEEDBACK_FROM:
        best = np.argsort(-_contested(centred @ weights.T), 0)[: int(len(own) * _FEEDBACK_SHARE)]
        weights = _standardised(weights + _standardised(centred[best].mean(0), centred), centred)
    similarities = np.sort(posts @ directions.T, 0)
    highest = similarities[-max(len(posts) // 100, 1) :].mean(0)
    least = np.maximum(_OF_THE_BEST * highest, _PRESENT - highest)
    enough = np.clip(_PLAIN[1] - 2 * (np.median(similarities, 0) - _TYPICAL), *_PLAIN)
    return [
        Scale(
            weights=row.round(4).tolist(),
            bias=-row @ posts.mean(0),
            least_similarity=least[n],
            enough_similarity=enough[n],
        )
        for n, row in enumerate(weights)
    ]


def _standardised(weights: Floats, centred: Floats) -> Floats:
    """Each row, scaled so that the posts' scores have a standard deviation of one."""
    scaled: Floats = weights / np.maximum((centred @ weights.T).std(0), 1e-3)[:, None]
    return scaled


def _contested(scores: Floats) -> Floats:
    lowered: Floats = scores - _BEHIND * (scores.max(-1, keepdims=True) - scores)
    return lowered


def match(siblings: Sequence[Label], scales: Sequence[Scale], embedding: Floats) -> Match:
    similarity = np.array([direction(label) @ embedding for label in siblings])
    return Match(
        np.array([scale.vector @ embedding + scale.bias for scale in scales]),
        similarity - [scale.least_similarity for scale in scales],
        _contested(similarity) - [scale.enough_similarity for scale in scales],
    )


def narrative_log_odds(found: Match) -> Floats:
    relative = _A_DEVIATION * (_contested(found.score) - _CUT)
    return _settled(np.minimum(relative, _A_SIMILARITY * found.above_least), found)


def technique_log_odds(found: Match, propaganda: float) -> Floats:
    """An embedding shows a post's subject more than its manner, which the screener knows."""
    return _settled(found.score - _A_DEVIATION + _PROPAGANDA * min(propaganda, 1.0), found)


def _settled(above_threshold: Floats, found: Match) -> Floats:
    plain = _A_SIMILARITY * found.above_enough
    log_odds: Floats = _THRESHOLD + np.maximum(above_threshold, np.minimum(plain, 1.0))
    return log_odds
