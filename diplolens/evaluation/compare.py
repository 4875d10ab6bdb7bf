"""`compare`: several systems on one gold file."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diplolens.backends.remote.keys import check_one_host
from diplolens.codebook.schema import Codebook, folded
from diplolens.errors import DiplolensError, explained
from diplolens.evaluation.pairing import Pair, pair_up, read_labels
from diplolens.evaluation.table import PairTable
from diplolens.evaluation.tasks import Figure, Interval, headlines
from diplolens.posts.readers.sources import codebook_for
from diplolens.runs.store.database import is_run
from diplolens.runs.store.run import Run
from diplolens.settings import Settings

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Standing:
    """One system's row."""

    name: str
    posts: int
    unlabelled: int
    """Gold posts that failed or are missing, which count as wrong."""
    scores: dict[str, Interval]
    """The headline metric of each task that the system attempts."""
    gains: dict[str, Interval]
    """Over the first system, on the same resamples of the posts."""
    seconds: float | None
    cost: float | None
    scored: str
    against: str
    """As in `Evaluation`."""


def compare(
    gold: str | Path,
    systems: Mapping[str, Settings | str | Path],
    *,
    work: str | Path = "compared",
    codebook: str | Path | None = None,
) -> list[Standing]:
    """A system is settings to label the gold's posts with, or a run or a file of their labels.

    The runs that it makes are kept in `work`, so calling it again resumes.
    """
    with explained():
        given = [entry for entry in systems.values() if not isinstance(entry, Settings)]
        books = [entry.codebook for entry in systems.values() if isinstance(entry, Settings)]
        book = codebook_for([*given, gold], codebook or next(filter(None, books), None))
        truth = read_labels(gold, book, gold=True)
        if missing := [entry for entry in given if not Path(entry).is_file()]:
            raise DiplolensError(f"There is no file {missing[0]}.")
        check_one_host(entry for entry in systems.values() if isinstance(entry, Settings))
        standings, first = list[Standing](), dict[str, Figure]()
        for name, entry in systems.items():
            source = _labelled(name, entry, Path(gold), Path(work))
            pairs = pair_up(said := read_labels(source, book), truth)
            figures = _figures(pairs, book)
            gains = {t: figures[t] - first[t] for t in figures if t in first}
            first = first if standings else figures
            standings.append(
                Standing(
                    name,
                    len(pairs),
                    sum(not (pair.predicted and pair.predicted.labels) for pair in pairs),
                    {task: Interval(own.value, *own.interval) for task, own in figures.items()},
                    {task: Interval(own.value, *own.interval) for task, own in gains.items()},
                    *_effort(source),
                    said.whose,
                    truth.whose,
                )
            )
    return standings


def _labelled(name: str, entry: Settings | str | Path, gold: Path, work: Path) -> Path:
    if not isinstance(entry, Settings):
        return Path(entry)
    from diplolens.runs.labelling import label

    # One run for each gold file, or its time and cost would be those of other posts too.
    with gold.open("rb") as file:
        key = hashlib.sha256(name.encode() + hashlib.file_digest(file, "sha256").digest())
    work.mkdir(parents=True, exist_ok=True)
    run = work / f"{folded(name.partition('@')[0])[:40]}-{key.hexdigest()[:8]}.run"
    _log.info("Labelling with %s.", name)
    label(gold, run=run, settings=entry)
    return run


def _figures(pairs: Sequence[Pair], codebook: Codebook) -> dict[str, Figure]:
    """For the tasks that the system attempts."""
    table = PairTable(pairs, codebook)
    weighed = set[str]().union(*(pair.predicted.probabilities for pair in pairs if pair.predicted))
    attempts = {
        name: task.said.flags.any() or not weighed.isdisjoint(task.labels)
        for name, task in table.tasks.items()
    }
    attempts["1A"] = table.tasks["1A"].said.known.any()
    attempts["1B"] |= attempts["1C"]
    figures = headlines(table).items()
    return {task: own for task, own in figures if attempts[task] and not np.isnan(own.value)}


def _effort(source: Path) -> tuple[float | None, float | None]:
    if not is_run(source):
        return None, None
    with Run.open(source) as run:
        return run.seconds, run.usage().cost
