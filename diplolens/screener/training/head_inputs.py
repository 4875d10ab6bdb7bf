"""What the heads of a quick `fit` read of the posts, and how each label scores without them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property

import numpy as np

from diplolens.calibration.new_labels import Features, FileCalibration, NewLabels
from diplolens.codebook.schema import Codebook
from diplolens.posts.passages import document_passages, is_document
from diplolens.posts.post import Post
from diplolens.screener.embedding import embed
from diplolens.screener.fitted import Fitted
from diplolens.screener.tokens import context
from diplolens.screener.training.coded_posts import CodedPost
from diplolens.screener.training.validation import copy_key
from diplolens.settings import Settings
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import Floats
from diplolens.terminal import in_chunks

_CHUNK = 128


class HeadInputs:
    """Each array of floats has a row for each passage, and is worked out only if it is needed."""

    def __init__(
        self, posts: Sequence[CodedPost], codebook: Codebook, base: Fitted, settings: Settings
    ) -> None:
        self.posts = [post for post in posts if post.codes or post.verdicts]
        self.base, self._settings = base, settings
        self.aggregator = SignalAggregator(
            codebook,
            base.encoded(codebook),
            base.manifest.thresholds,
            {},
            new=base.new_labels(codebook),
        )
        self.new = NewLabels(self.aggregator, weighs_llm=False, store=None)
        parts = [[(own, p.example.actor) for own in _parts(p.example.post)] for p in self.posts]
        self.sizes = np.array([*map(len, parts)], np.int64)
        self.keys = np.array([copy_key(post.example.post.text) for post in self.posts])
        self._passages = [passage for own in parts for passage in own]

    @cached_property
    def embeddings(self) -> Floats:
        texts = [post.text for post, _ in self._passages]
        chunks = in_chunks("Embedding", texts, _CHUNK, self._settings.progress)
        return np.concatenate([embed(chunk, self._settings.threads) for chunk in chunks])

    def screener(self, label: str) -> Floats:
        """The log-odds from the shipped weights."""
        return np.array([own[label] for own in self._screened])

    def before(self, label: str) -> Floats:
        """The log-odds that `fast` gives with no fit. They are 0 where a label does not apply."""
        if label in self.aggregator.new:
            return np.array([own.get(label, 0.0) for own in self._ranked])
        return self.screener(label)

    def description(self, label: str) -> Floats:
        """The weights that turn an embedding into its standard score for a new label."""
        return self._calibration.scales[label].vector

    @cached_property
    def _screened(self) -> list[dict[str, float]]:
        def read(passage: tuple[Post, str | None]) -> dict[str, float]:
            post, actor = passage
            author = context(self.aggregator.codebook.name_of(actor), post.kind)
            return self.base.log_odds(author, post.text)

        found = [*map(read, self._passages[:1])]  # Alone, so that the model is loaded once.
        with ThreadPoolExecutor(self._settings.threads) as pool:
            for chunk in in_chunks(
                "Screening", self._passages[1:], _CHUNK, self._settings.progress
            ):
                found += pool.map(read, chunk)
        return found

    @cached_property
    def _features(self) -> list[Features]:
        has_technique = any(self.aggregator.family[x] == "technique" for x in self.aggregator.new)
        shipped = self._screened if has_technique else [{}] * len(self._passages)
        each = zip(self._passages, self.embeddings, shipped, strict=True)
        return [Features(*passage, embedding, own) for passage, embedding, own in each]

    @cached_property
    def _calibration(self) -> FileCalibration:
        return self.new.scaled(self._features)

    @cached_property
    def _ranked(self) -> list[dict[str, float]]:
        return [self.new.ranked(self._calibration.scales, each) for each in self._features]


def _parts(post: Post) -> list[Post]:
    """As `label` judges it: whole, or by passage."""
    spans = document_passages(post.text) if is_document(post) else []
    kind = None if post.kind == "document" else post.kind
    return [replace(post, text=post.text[start:end], kind=kind) for start, end in spans] or [post]
