"""The folder in which `discover` keeps its work, so that it can resume."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from diplolens.posts.readers.record import Layout
from diplolens.posts.writers.output import Output
from diplolens.runs.labelling import default_run, labelled
from diplolens.runs.store.database import is_run, writing
from diplolens.runs.store.embeddings import read_embeddings
from diplolens.runs.store.recorder import Recorder
from diplolens.runs.store.run import Run
from diplolens.settings import Settings
from diplolens.storage.hashing import content_hash

_log = logging.getLogger(__name__)
_LABELS, _ANSWERS = "labels.cache", "answers-{}.cache"


@dataclass(frozen=True)
class Workspace:
    """Also a store of embeddings, which never writes to a run that the user gave."""

    run: Run
    is_given: bool
    answers: sqlite3.Connection
    """A run file with no posts, for the LLM's answers about exactly the posts of `run`."""

    def recall_embeddings(self, texts: Sequence[str]) -> dict[str, bytes]:
        return read_embeddings(self.run.database, texts) | read_embeddings(self.answers, texts)

    def record_embeddings(self, embeddings: Mapping[str, bytes]) -> None:
        Recorder(self.answers if self.is_given else self.run.database).record_embeddings(embeddings)


@contextmanager
def open_workspace(
    inputs: list[Path], outputs: list[Output], settings: Settings, layout: Layout
) -> Iterator[Workspace]:
    """With the run that was given, or else one of the posts. The outputs are checked first."""
    folder = outputs[0].path.with_name(f"{default_run(inputs, None).stem}.discovery")
    is_given = len(inputs) == 1 and is_run(inputs[0])
    folder.mkdir(exist_ok=True)
    with ExitStack() as stack:
        stack.callback(_remove_if_empty, folder)
        if is_given:
            run = stack.enter_context(Run.open(inputs[0]))
            _check_ownership(outputs, run)
            if settings.codebook or settings.accounts or settings.actor:
                _log.warning("A run has its own codebook and actors, and those are used.")
        else:
            with writing(path := folder / _LABELS) as database:
                _check_ownership(outputs, Run(database, path))
            fast = settings.model_copy(
                update={"effort": "fast", "system": "agents", "screener": True}
            )
            run, _ = stack.enter_context(labelled(inputs, path, fast, layout, overwrite=True))
        yield Workspace(run, is_given, stack.enter_context(writing(_answers_file(folder, run))))


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _check_ownership(outputs: list[Output], run: Run) -> None:
    for output in outputs:
        output.check_ownership(run)


def _answers_file(folder: Path, run: Run) -> Path:
    """Where the LLM's answers about the run's posts go. Those about other posts are deleted.

    A wording is made from many posts, so it cannot be kept once any of them may have left.
    """
    texts = sorted({text for (text,) in run.select("p.text")})
    path = folder / _ANSWERS.format(content_hash("posts", texts)[:16])
    for other in folder.glob(_ANSWERS.format("*") + "*"):
        if not other.name.startswith(path.name):
            other.unlink()
    return path
