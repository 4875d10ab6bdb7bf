"""Labelling: the calls behind `label`, `explain` and `export`."""

import sqlite3
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tqdm.auto import tqdm

from diplolens.assembly import Assembly, assemble
from diplolens.errors import DiplolensError, explained
from diplolens.files.output import Output, same_file
from diplolens.files.record import Layout
from diplolens.files.rows import LEFT_OUT, read_rows
from diplolens.files.sources import Source
from diplolens.graph.wiring import judge, wire
from diplolens.runs.database import writing
from diplolens.runs.recorder import Recorder
from diplolens.runs.run import Run, Trace
from diplolens.runs.summary import Summary
from diplolens.settings import Settings
from diplolens.signals.post import Post, Row
from diplolens.signals.trace import Outcome

File = str | Path


def label(
    source: File | Sequence[File],
    output: File | None = None,
    *,
    run: File | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> Summary:
    """Label the posts in one file or several. Calling it again resumes.

    Results go to `output` if there is one, and can always be read from `Summary.run`.
    """
    paths = [Path(path) for path in ([source] if isinstance(source, str | Path) else source)]
    target = Output(Path(output), format, overwrite) if output else None
    run = Path(run) if run else default_run(paths, target)
    if any(same_file(run, path) for path in paths):
        raise DiplolensError(f"{run} cannot be both the input and the run file.")
    if target:
        target.check([*paths, run])
    with labelled(paths, run, settings or Settings(), layout or Layout(), target) as (_, summary):
        return summary


def default_run(paths: Sequence[Path], output: Output | None) -> Path:
    if output:
        return output.path.with_suffix(".run")
    if not paths:
        raise DiplolensError("There is no input.")
    return Path("stdin.run" if str(paths[0]) == "-" else f"{paths[0].stem}.run")


def explain(
    text: str,
    *,
    actor: str | None = None,
    account: str | None = None,
    settings: Settings | None = None,
) -> Trace:
    """Label one text, and give every agent's step. Nothing is stored."""
    record = {"text": text, "actor": actor, "account": account}
    with labelled([[record]], None, settings or Settings(), Layout()) as (run, _):
        return next(run.traces())


def export(run: File, output: File, *, format: str | None = None, overwrite: bool = False) -> None:
    """Write a run's results again, in any format."""
    target = Output(Path(output), format, overwrite)
    target.check([Path(run)])
    with explained(), Run.open(run) as stored:
        if any(same_file(target.path, Path(path)) for path in stored.settings["inputs"]):
            raise DiplolensError(f"{output} is this run's input. Choose another name.")
        target.check_ownership(stored)
        target.write(stored)


@contextmanager
def labelled(
    sources: Sequence[Source],
    path: Path | None,
    settings: Settings,
    layout: Layout,
    output: Output | None = None,
) -> Iterator[tuple[Run, Summary]]:
    """Do the work, and keep the run open for reading."""
    started = time.perf_counter()
    with explained(), writing(path) as database:
        if output:
            output.check_ownership(Run(database))
        calls_before = Run(database).last_call()
        inputs = [str(source.resolve()) for source in sources if isinstance(source, Path)]
        worked_out, over_budget = _work(database, read_rows(sources, layout), settings, inputs)
        run = Run(database)
        if output:
            output.write(run)
        summary = Summary(run.usage(calls_before), 0.0, worked_out, path, over_budget)
        summary.count(run, LEFT_OUT)
        summary.seconds = time.perf_counter() - started
        yield run, summary


class _Pace(NamedTuple):
    posts: int
    """In a batch. Its verdicts are stored together, and the LLM's answers as they come."""
    batches: int
    """Under way at once, so that no model waits for the screener or for a batch's last reply."""


def _pace(assembly: Assembly, settings: Settings) -> _Pace:
    backends = [model.backend for model in assembly.models.values()]
    if not backends:
        return _Pace(256, 2)
    width = max(backend.batch_size * backend.concurrency for backend in backends)
    posts = min(width * (16 if settings.effort == "balanced" else 4), max(width, 512))
    return _Pace(posts, 3 if all(backend.concurrency > 1 for backend in backends) else 1)


def _work(
    database: sqlite3.Connection, rows: Iterable[Row], settings: Settings, inputs: list[str]
) -> tuple[int, bool]:
    recorder = Recorder(database)
    recorder.take_input(rows)
    # The pool is left last: closing the models first is what ends the batches under way.
    with ThreadPoolExecutor(3) as pool, assemble(settings, recorder) as assembly:
        shown = {**assembly.shown, "inputs": inputs}
        number = recorder.use_settings(assembly.key, shown, assembly.team.scales.codebook)
        total, done = recorder.count_pending(number), 0
        hidden = not settings.progress or total < 2
        with tqdm(desc="Labelling", total=total, unit="post", smoothing=0, disable=hidden) as bar:
            for outcomes in _judged(assembly, settings, partial(recorder.pending, number), pool):
                recorder.save(number, outcomes)
                bar.update(len(outcomes))
                done += len(outcomes)
        return done, assembly.budget.exhausted


def _judged(
    assembly: Assembly,
    settings: Settings,
    batches: Callable[[int], Iterable[dict[int, Post]]],
    pool: Executor,
) -> Iterator[dict[int, Outcome]]:
    graph, pace = wire(assembly.team).compile(), _pace(assembly, settings)

    def work(batch: dict[int, Post]) -> dict[int, Outcome]:
        outcomes = judge(graph, [*batch.values()], to_langsmith=settings.langsmith)
        return dict(zip(batch, outcomes, strict=True))

    under_way: deque[Future[dict[int, Outcome]]] = deque()
    for batch in batches(pace.posts):
        under_way.append(pool.submit(work, batch))
        if len(under_way) == pace.batches:
            yield under_way.popleft().result()
        if assembly.budget.exhausted:
            break
    yield from (future.result() for future in under_way)
