"""What every way of labelling gives to a run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from diplolens.backends.base import Backend
from diplolens.backends.dispatch import CallLog
from diplolens.calibration.new_labels import CalibrationStore
from diplolens.codebook.schema import Codebook
from diplolens.posts.post import Post
from diplolens.signals.trace import Outcome


class RunLog(CallLog, CalibrationStore, Protocol):
    """What a system keeps in the run file, besides its verdicts."""


class Sample(NamedTuple):
    """Of a run's posts and passages, on which its new labels are calibrated."""

    posts: list[Post]
    total: int
    """How many it was drawn from."""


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
    calibrate: Callable[[Sample], bool] | None = None
    """To be called before `judge`, if there are new labels. False if the cost limit stopped it."""


def about(backend: Backend) -> dict[str, str]:
    return {"name": backend.name, "identity": backend.identity, **backend.facts}
