"""Labels that nobody has trained: what is known of them from a user's own posts, and its use."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Protocol

import numpy as np
from pydantic import Field, ValidationError

from diplolens.calibration import ranking
from diplolens.calibration.ranking import Scale
from diplolens.calibration.teaching import Head, TrainingPosts, answer_rules, fit_head
from diplolens.calibration.weights import Answers
from diplolens.codebook.schema import PROPAGANDA, Label
from diplolens.errors import DiplolensError
from diplolens.posts.post import Post
from diplolens.screener.embedding import DIMENSIONS, EmbeddingStore, embed
from diplolens.screener.fitted import Fitted
from diplolens.screener.tokens import context
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import Floats, sigmoid
from diplolens.signals.weights import UNTRAINED
from diplolens.storage.hashing import content_hash
from diplolens.storage.stored import Stored

_LOWEST = -6.0
_BESIDE_LLM, _HIGHEST_BESIDE_LLM = 0.75, 2.0
"""The weight of the embedding's log-odds, and their limit, so that an LLM can overrule them."""
_SCREENER_RANGE, _SCREENER_SCALE = (-6.0, 4.0), 0.04
"""They make the shipped scores about as large as the differences between embeddings."""


class CalibrationStore(EmbeddingStore, Protocol):
    def recall_calibration(self) -> str | None:
        """The JSON that was recorded under the latest settings."""

    def record_calibration(self, calibration: str) -> None: ...


class FileCalibration(Stored):
    format: Literal[1] = 1
    posts: dict[str, int] = Field(default_factory=dict)
    """For each label, how many of the user's posts it rests on."""
    scales: dict[str, Scale]
    models: dict[str, str] = Field(default_factory=dict)
    """The identity of the LLM of each role. The rest belongs to these."""
    heads: dict[str, Head] = Field(default_factory=dict)
    read: list[str] = Field(default_factory=list)
    """The keys of the posts that the LLM read to teach the heads."""
    least_chance: float = 0.0
    """The doubt from which the LLM reads any other post."""

    @cached_property
    def _read(self) -> frozenset[str]:
        return frozenset(self.read)

    def has_read(self, post: Post, actor: str | None) -> bool:
        return post_key(post, actor) in self._read


def post_key(post: Post, actor: str | None) -> str:
    return content_hash("read", post.text, actor)[:12]


class Features(NamedTuple):
    """What the encoders make of a post."""

    post: Post
    actor: str | None
    embedding: Floats
    shipped: dict[str, float]
    """The shipped screener's log-odds for its own labels, or nothing if they are not needed."""

    @property
    def vector(self) -> Floats:
        scores = np.clip([*self.shipped.values()], *_SCREENER_RANGE)
        return np.concatenate([self.embedding, scores * _SCREENER_SCALE])


class Answered(NamedTuple):
    features: Features
    answers: Answers
    random: bool


class NewLabels:
    """Shared by the agents of one run. Until it has a calibration, it judges each post alone."""

    def __init__(
        self, aggregator: SignalAggregator, weighs_llm: bool, store: CalibrationStore | None
    ) -> None:
        self.aggregator, self._weighs_llm, self._store = aggregator, weighs_llm, store
        self.models: dict[str, str] = {
            role: own.model for role, own in aggregator.calibrations.items()
        }
        self.labels = {x.id: x for x in aggregator.codebook.labels if x.id in aggregator.new}
        groups = defaultdict[object, list[Label]](list)
        for label in self.labels.values():
            groups[aggregator.family[label.id], getattr(label, "actor", None)].append(label)
        self.groups = [*groups.values()]
        """Siblings: the techniques, or the narratives of one actor."""

    def applying(self, actor: str | None) -> list[Label]:
        return [self.labels[x] for x in self.aggregator.labels_of(actor) if x in self.labels]

    @cached_property
    def calibration(self) -> FileCalibration:
        """The run's. If another LLM taught its heads, only the scales are used."""
        stored = self._store.recall_calibration() if self._store else None
        try:
            found = FileCalibration.model_validate_json(stored) if stored else self.scaled([])
        except ValidationError:
            raise DiplolensError("The run's calibration of its new labels is damaged.") from None
        if found.models == self.models:
            return found
        return self.taught(FileCalibration(posts=found.posts, scales=found.scales), [])

    def keep(self, calibration: FileCalibration) -> None:
        self.calibration = calibration
        if self._store:
            self._store.record_calibration(calibration.model_dump_json())

    def features(self, post: Post, actor: str | None) -> Features:
        author, shipped = context(self.aggregator.codebook.name_of(actor), post.kind), {}
        if self._needs_screener:
            shipped = self._shipped.log_odds(author, post.text)
        return Features(post, actor, embed([post.text], store=self._store)[0], shipped)

    @cached_property
    def _needs_screener(self) -> bool:
        return bool(self.models) or any(map(self._are_techniques, self.groups))

    @cached_property
    def _shipped(self) -> Fitted:
        return Fitted()

    def _are_techniques(self, siblings: Sequence[Label]) -> bool:
        return self.aggregator.family[siblings[0].id] == "technique"

    def _apply(self, siblings: Sequence[Label], actor: str | None) -> bool:
        return getattr(siblings[0], "actor", None) in (None, actor)

    def ranked(self, scales: Mapping[str, Scale], features: Features) -> dict[str, float]:
        """The log-odds from the embedding, for each new label that applies to the post."""
        found: dict[str, float] = {}
        for siblings in (own for own in self.groups if self._apply(own, features.actor)):
            own = [scales[label.id] for label in siblings]
            match = ranking.match(siblings, own, features.embedding)
            if self._are_techniques(siblings):
                log_odds = ranking.technique_log_odds(match, features.shipped[PROPAGANDA])
            else:
                log_odds = ranking.narrative_log_odds(match)
            found |= zip((x.id for x in siblings), log_odds.clip(_LOWEST).tolist(), strict=True)
        return found

    def weight(self, ranked: float) -> float:
        """What these log-odds from the embedding add to a label's."""
        return _BESIDE_LLM * min(ranked, _HIGHEST_BESIDE_LLM) if self._weighs_llm else ranked

    def scaled(self, sample: Sequence[Features]) -> FileCalibration:
        """A calibration that no LLM has taught."""
        scales, posts = dict[str, Scale](), dict[str, int]()
        for siblings in self.groups:
            own = [f.embedding for f in sample if self._apply(siblings, f.actor)]
            found = ranking.fit_scales(siblings, np.reshape(own, (-1, DIMENSIONS)))
            for label, scale in zip(siblings, found, strict=True):
                scales[label.id], posts[label.id] = scale, len(own)
        return FileCalibration(posts=posts, scales=scales)

    def taught(self, calibration: FileCalibration, read: Sequence[Answered]) -> FileCalibration:
        """The calibration, with heads that have learned from these answers."""
        heads = {}
        for siblings in self.groups if self.models else ():
            own = [each for each in read if self._apply(siblings, each.features.actor)]
            probed = self.aggregator.calibrations[self.aggregator.role(siblings[0].id)].labels
            rules = answer_rules(
                {label.id: probed[label.id].alone for label in siblings},
                [each.answers for each in own if each.random],
                contrast=not self._are_techniques(siblings),
            )
            width = DIMENSIONS + len(self._shipped.manifest.blends)
            vectors = np.reshape([each.features.vector for each in own], (-1, width))
            ranked = [self.ranked(calibration.scales, each.features) for each in own]
            for label, rule in rules.items():
                log_odds = np.array([self.weight(each[label]) for each in ranked])
                heads[label] = fit_head(
                    rule, TrainingPosts(vectors, log_odds, [e.answers for e in own])
                )
        keys = [post_key(each.features.post, each.features.actor) for each in read]
        return FileCalibration(
            posts=calibration.posts,
            scales=calibration.scales,
            models=self.models,
            heads=heads,
            read=keys,
        )


def doubt(log_odds: Iterable[float]) -> float:
    """About the chance that one of a post's new labels is wrong as it stands.

    A label that is given counts less, as a missed one costs more.
    """
    odds = UNTRAINED.narrative / (1 - UNTRAINED.narrative)
    return 1 - math.prod(1 - min(p, odds * (1 - p)) for p in map(sigmoid, log_odds))
