"""Labelling: the calls behind `label`, `explain` and `export`."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor, as_completed
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import replace
from pathlib import Path

from diplolens.backends.dispatch import Budget
from diplolens.baselines.manifest import Baseline
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError, explained, needing
from diplolens.graph.calibrating import draw_sample
from diplolens.graph.documents import ByPassage
from diplolens.graph.system import System
from diplolens.posts.post import Post
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.rows import LEFT_OUT, read_rows, row_of
from diplolens.posts.readers.sources import Source, listed
from diplolens.posts.writers.accounts import write_accounts
from diplolens.posts.writers.output import Output, same_file
from diplolens.runs.accounts import Accounts
from diplolens.runs.store.accounts import drop_outdated_verdicts
from diplolens.runs.store.calls import total_usage
from diplolens.runs.store.changes import Input, check_input, replace_input
from diplolens.runs.store.database import writing
from diplolens.runs.store.inputs import Spool
from diplolens.runs.store.recorder import Recorder
from diplolens.runs.store.run import PassageRun, Run, Trace
from diplolens.runs.store.summary import Summary
from diplolens.runs.systems import open_system
from diplolens.settings import Settings
from diplolens.signals.trace import Outcome
from diplolens.terminal import progress

File = str | Path
_CHARACTERS_A_POST = 500
_MOST_BATCHES = 1024
"""A thread is started only for a batch that is under way, which on one machine is four."""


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
    Without `overwrite`, it stops before it would lose an output, a review or another input's run.
    """
    paths = listed(source)
    target = Output(Path(output), format, overwrite) if output else None
    run = Path(run) if run else default_run(paths, target.path if target else None)
    if any(same_file(run, path) for path in paths):
        raise DiplolensError(f"{run} cannot be both the input and the run file.")
    if target:
        target.check([*paths, run])
    settings, layout = settings or Settings(), layout or Layout()
    with labelled(paths, run, settings, layout, target, overwrite=overwrite) as (_, summary):
        return summary


def default_run(paths: Sequence[Path], output: Path | None) -> Path:
    if output:
        return output.with_suffix(".run")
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
    row = row_of({"text": text, "actor": actor, "account": account})
    with explained(), writing(None) as database:
        _work(Run(database), Input([row], []), settings or Settings())
        return next(Run(database).traces())


def export(
    run: File,
    output: File,
    *,
    format: str | None = None,
    overwrite: bool = False,
    passages: bool = False,
) -> None:
    """Write a run's results again, in any format. With `passages`, a row for each passage."""
    target = Output(Path(output), format, overwrite)
    target.check([Path(run)])
    with explained(), (PassageRun if passages else Run).open(run) as stored:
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
    *,
    overwrite: bool = False,
) -> Iterator[tuple[Run, Summary]]:
    """Do the work, and keep the run open for reading."""
    started = time.perf_counter()
    with explained(), writing(path) as database:
        run, calls_before = Run(database, path), Recorder(database).last_call()
        if output:
            output.check_ownership(run)
        if baseline := Baseline.of(settings):
            layout = replace(layout, context_columns=baseline.columns)
        files = [str(source.resolve()) for source in sources if isinstance(source, Path)]
        with closing(Spool(read_rows(sources, layout), path and path.parent)) as rows:
            worked_out, over_budget, accounts = _work(run, Input(rows, files, overwrite), settings)
        if output:
            output.write(run)
        summary = Summary(total_usage(database, calls_before), 0.0, worked_out, path, over_budget)
        summary.count(run, LEFT_OUT)
        summary.guessed = accounts.guessed
        if path and accounts.guessed:
            summary.accounts_list = write_accounts(run, path, accounts.guessed, accounts.listed)
        summary.seconds = time.perf_counter() - started
        yield run, summary


def _work(run: Run, given: Input, settings: Settings) -> tuple[int, bool, Accounts]:
    """The number of posts worked on, whether the cost limit stopped the work, and the accounts."""
    recorder, last = Recorder(run.database), time.perf_counter()
    if run.generation():
        check_input(run.database, given, Codebook.load(settings.codebook))
    budget = Budget(settings.max_cost, recorder.spent())
    # The pool is left last: closing the models first is what ends the batches under way.
    with (
        ThreadPoolExecutor(_MOST_BATCHES) as pool,
        _open(settings, run.path, recorder, budget) as system,
    ):
        with recorder.holding():
            replace_input(run.database, given, system.codebook)
            shown = {**system.shown, "inputs": given.files}
            number = recorder.use_settings(system.key, shown, system.codebook)
            accounts = Accounts.of(run.database, settings, system.codebook)
            drop_outdated_verdicts(run.database, number, accounts.attributions)
        if settings.ray:
            recorder.commit()  # The workers' answers are stored by another process.
        if not _calibrate(system, settings, map(accounts.attributed, recorder.shuffled())):
            return 0, True, accounts
        total, done = recorder.count_pending(number), 0
        pending = map(accounts.attributed, recorder.pending(number, system.pace.posts))
        batches = _by_length(pending, system.pace.posts)
        with progress("Labelling", total, settings.progress and total > 1) as bar:
            for outcomes in _judged(system, batches, budget, pool):
                before, last = last, time.perf_counter()
                recorder.save(number, outcomes, last - before)
                bar.update(len(outcomes))
                done += len(outcomes)
        recorder.commit()
        return done, budget.exhausted, accounts


def _calibrate(system: System, settings: Settings, shuffled: Iterable[dict[int, Post]]) -> bool:
    """False if the cost limit stopped the calibration of new labels."""
    if system.calibrate is None:
        return True
    split = ByPassage(system.judge, settings, system.codebook, system.pace.posts).parts
    posts = (post for batch in shuffled for post in batch.values())
    return system.calibrate(draw_sample(posts, system.codebook, split))


def _open(
    settings: Settings, run: Path | None, recorder: Recorder, budget: Budget
) -> AbstractContextManager[System]:
    if not settings.ray or run is None:
        return open_system(settings, recorder, budget)
    with needing("ray", "--ray"):
        from diplolens.runs.cluster.driver import open_cluster
    return open_cluster(settings, run)


def _by_length(batches: Iterable[dict[int, Post]], size: int) -> Iterator[dict[int, Post]]:
    """Smaller batches where the texts are long, so that documents are stored as they finish."""
    for batch in batches:
        part, characters = dict[int, Post](), 0
        for number, post in batch.items():
            if characters > size * _CHARACTERS_A_POST:
                yield part
                part, characters = {}, 0
            part[number], characters = post, characters + len(post.text)
        yield part


def _judged(
    system: System, batches: Iterable[dict[int, Post]], budget: Budget, pool: Executor
) -> Iterator[dict[int, Outcome]]:
    """Each batch's outcomes as soon as it ends, so that a slow one holds up no other."""

    def work(batch: dict[int, Post]) -> dict[int, Outcome]:
        return dict(zip(batch, system.judge([*batch.values()]), strict=True))

    under_way: set[Future[dict[int, Outcome]]] = set()
    for batch in batches:
        under_way.add(pool.submit(work, batch))
        if len(under_way) >= system.pace.batches:
            under_way.remove(ended := next(as_completed(under_way)))
            yield ended.result()
        if budget.exhausted:
            break
    yield from (future.result() for future in as_completed(under_way))
