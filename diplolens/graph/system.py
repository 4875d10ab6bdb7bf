"""What every way of labelling gives to a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from diplolens.backends.base import Backend
from diplolens.codebook.schema import Codebook
from diplolens.posts.post import Post
from diplolens.signals.trace import Outcome


class Pace(NamedTuple):
    posts: int
    """In a batch. Its verdicts are stored together, and the LLM's answers as they come."""
    batches: int = 1
    """Under way at once, so that no model waits for the screener or for a batch's last reply."""


@dataclass(frozen=True)
class System:
    codebook: Codebook
    judge: Callable[[list[Post]], list[Outcome]]
    pace: Pace
    key: Mapping[str, Any]
    """Everything that can change a verdict. Threads, concurrency and limits cannot."""
    shown: Mapping[str, Any]
    """What a reader of the run wants to know."""


def about(backend: Backend) -> dict[str, str]:
    return {"name": backend.name, "identity": backend.identity, **backend.facts}
