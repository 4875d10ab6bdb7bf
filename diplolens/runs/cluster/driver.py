"""The driver's side: it hands out batches, and alone stores their verdicts."""

import logging
import queue
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from diplolens.errors import DiplolensError
from diplolens.graph.system import Pace, Sample, System
from diplolens.posts.post import Post
from diplolens.runs.cluster.actors import Ledger, Worker
from diplolens.runs.cluster.connection import LOCAL, connected
from diplolens.settings import Settings
from diplolens.signals.trace import Outcome

_log = logging.getLogger(__name__)
_CORES_A_WORKER = 4
_QUEUED = 2
"""Batches for each worker, so that none waits for the driver."""
_RETRIES = 3
_PATIENCE = 30
"""Seconds after which the user is told that the cluster has no room."""


@contextmanager
def open_cluster(settings: Settings, run: Path) -> Iterator[System]:
    if settings.max_cost is not None or settings.batch_api:
        raise DiplolensError(
            "--max-cost and --batch-api need a single process. For a remote model, "
            "leave --ray out and raise --concurrency."
        )
    with connected(settings.ray or LOCAL), _explained():
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        # Workers find it by name, as Ray cannot promise to restart one that was given its handle.
        name = f"diplolens-{uuid.uuid4()}"
        ledger: Any = ray.remote(Ledger).options(name=name, num_cpus=0, scheduling_strategy=here)
        ledger = ledger.remote(run.resolve())
        count, cores, gpus = _shape(settings)
        _log.info("Starting %d workers, each with %d cores and %d GPUs.", count, cores, gpus)
        kind: Any = ray.remote(Worker).options(
            num_cpus=cores, num_gpus=gpus, max_restarts=-1, max_task_retries=_RETRIES
        )
        workers = [kind.remote(_portable(settings, cores), name) for _ in range(count)]
        try:
            yield _shared(workers)
        finally:
            for actor in (*workers, ledger):
                ray.kill(actor)


def _shared(workers: list[Any]) -> System:
    # The first one calibrates the model. The others then find its answers in the run file.
    codebook, pace, key, shown = _awaited([workers[0].describe.remote()])[0]
    others = _awaited([worker.describe.remote() for worker in workers])
    if any(their_key != key for _, _, their_key, _ in others):
        raise DiplolensError(
            "The workers differ in their version of diplolens, their model or another file. "
            "Give every machine the same ones, at the same paths."
        )
    idle = queue.SimpleQueue[Any]()
    for worker in workers * _QUEUED:
        idle.put(worker)

    def judge(posts: list[Post]) -> list[Outcome]:
        worker = idle.get()
        try:
            outcomes: list[Outcome] = ray.get(worker.judge.remote(posts))
        finally:
            idle.put(worker)
        return outcomes

    def calibrate(sample: Sample) -> bool:
        return bool(ray.get(workers[0].calibrate.remote(sample)))

    pace = Pace(pace.posts, len(workers) * _QUEUED)
    return System(codebook, judge, pace, key, shown, calibrate if "new_labels" in shown else None)


def _awaited(calls: list[Any]) -> list[Any]:
    if ray.wait(calls, num_returns=len(calls), timeout=_PATIENCE)[1]:
        _log.info("Waiting for the workers to get room in the cluster and open their models.")
    return list(ray.get(calls))


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RayTaskError as error:
        raise error.cause from None
    except RayError as error:
        cause = str(error).strip().partition("\n")[0]
        raise DiplolensError(
            f"The cluster failed: {cause} Finished work is kept: run the same command again."
        ) from None


def _shape(settings: Settings) -> tuple[int, int, int]:
    """The number of workers, and the cores and GPUs of each."""
    listed = ray.nodes()  # type: ignore[no-untyped-call]
    nodes = [node["Resources"] for node in listed if node["Alive"]]
    cpus, gpus = ([int(node.get(kind, 0)) for node in nodes] for kind in ("CPU", "GPU"))
    on_gpu = any(gpus) and settings.effort != "fast" and settings.gpu_layers != 0
    room = [min(c, g) if on_gpu else c for c, g in zip(cpus, gpus, strict=True)]
    usual = sum(room) if on_gpu else max(min(2, sum(room)), sum(room) // _CORES_A_WORKER)
    if not 0 < (count := settings.ray_workers or usual) <= sum(room):
        raise DiplolensError(f"The cluster has room for {sum(room)} workers, not {count or 1}.")
    cores = max(
        size
        for size in range(1, max(cpus) + 1)
        if sum(min(own // size, most) for own, most in zip(cpus, room, strict=True)) >= count
    )
    return count, cores, int(on_gpu)


def _portable(settings: Settings, threads: int) -> Settings:
    """A worker starts in another folder, so relative paths are made whole."""
    paths = {
        name: Path(value).resolve()
        for name, value in settings
        if isinstance(value, Path)
        or (name.endswith("model") and isinstance(value, str) and Path(value).is_file())
    }
    own = {"threads": threads, "progress": False, "ray": None}
    return settings.model_copy(update=paths | own)
