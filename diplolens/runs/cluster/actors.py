"""What runs in the cluster: the workers, and the ledger through which they share the run file."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import ray

from diplolens.backends.dispatch import Budget, Call
from diplolens.codebook.schema import Codebook
from diplolens.errors import explained
from diplolens.graph.system import Pace, Sample, System
from diplolens.posts.post import Post
from diplolens.runs.store.database import connect
from diplolens.runs.store.recorder import Recorder
from diplolens.runs.systems import open_system
from diplolens.settings import Settings
from diplolens.signals.trace import Outcome


class Ledger(Recorder):
    """Lives on the driver's machine, and stores each of the models' answers as it comes."""

    def __init__(self, run: Path) -> None:
        super().__init__(connect(run))


class _RemoteLog:
    def __init__(self, ledger: str) -> None:
        self._ledger = ray.get_actor(ledger)

    def _call(self, method: str, *arguments: object) -> Any:
        return ray.get(getattr(self._ledger, method).remote(*arguments))

    def recall(self, keys: Sequence[bytes]) -> Mapping[bytes, tuple[int, float | None]]:
        return dict(self._call("recall", keys))

    def record(self, call: Call, keys: Sequence[bytes]) -> int:
        return int(self._call("record", call, keys))

    def recall_embeddings(self, texts: Sequence[str]) -> Mapping[str, bytes]:
        return dict(self._call("recall_embeddings", texts))

    def record_embeddings(self, embeddings: Mapping[str, bytes]) -> None:
        self._call("record_embeddings", embeddings)

    def recall_calibration(self) -> str | None:
        calibration: str | None = self._call("recall_calibration")
        return calibration

    def record_calibration(self, calibration: str) -> None:
        self._call("record_calibration", calibration)

    def reply_to(self, call: int) -> str:
        return str(self._call("reply_to", call))

    def job_of(self, request: str) -> str | None:
        job: str | None = self._call("job_of", request)
        return job

    def set_job(self, requests: Iterable[str], job: str | None) -> None:
        self._call("set_job", list(requests), job)


class Worker:
    """Holds one copy of the models. It keeps no results, so it can be killed at any time."""

    def __init__(self, settings: Settings, ledger: str) -> None:
        self._settings, self._log = settings, _RemoteLog(ledger)
        self._stack = ExitStack()
        self._system: System | None = None

    def _opened(self) -> System:
        if self._system is None:
            with explained():
                opening = open_system(self._settings, self._log, Budget())
                self._system = self._stack.enter_context(opening)
        return self._system

    def describe(self) -> tuple[Codebook, Pace, Mapping[str, Any], Mapping[str, Any]]:
        system = self._opened()
        return system.codebook, system.pace, system.key, system.shown

    def calibrate(self, sample: Sample) -> bool:
        """One worker does this. The others then find the calibration in the run file."""
        calibrate = self._opened().calibrate
        return calibrate is None or calibrate(sample)

    def judge(self, posts: list[Post]) -> list[Outcome]:
        return self._opened().judge(posts)
