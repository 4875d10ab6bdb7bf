"""What a quick `fit` adds to the shipped weights: a linear head for each label that it learned."""

from collections.abc import Mapping
from typing import Literal

from pydantic import Field

from diplolens.signals.maths import Floats
from diplolens.storage.stored import Numbers


class Head(Numbers):
    definition_hash: str
    embedding: list[float]
    """A weight for each dimension of the post's embedding."""
    screener: dict[str, float] = Field(default_factory=dict)
    """Weights on the screener's log-odds for other labels."""
    bias: float
    threshold: float | None = None
    """Of a head that stands alone. One without it adds to the label's other signals."""

    def log_odds(self, embedding: Floats, screener: Mapping[str, float]) -> float:
        others = sum(weight * screener[label] for label, weight in self.screener.items())
        return float(embedding @ self.embedding) + others + self.bias


class Figures(Numbers):
    f1: float
    mistakes: int


class Score(Numbers):
    """How one label does at `fast`, on held-out posts."""

    posts: int
    cases: int
    against: Literal["your codes", "the LLM"]
    before: Figures | None = None
    after: Figures | None = None
    """With the best change, kept or not. Both are None if there were too few posts to try one."""
    kept: bool = False


class Heads(Numbers):
    embedder: str
    labels: dict[str, Head]
    scores: dict[str, Score]
