"""Where results go, and the checks that keep them from destroying anything."""

import hashlib
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from diplolens.atomic import replacing
from diplolens.errors import DiplolensError
from diplolens.posts.writers.formats import WRITERS
from diplolens.runs.store.outputs import Counts, OutputLog
from diplolens.runs.store.run import Run


@dataclass(frozen=True)
class Output:
    path: Path
    format: str | None = None
    """By default, what the name's ending says."""
    overwrite: bool = False

    @property
    def _format(self) -> str:
        name = (self.format or self.path.suffix[1:]).lower().replace("ndjson", "jsonl")
        if name not in WRITERS:
            raise DiplolensError(
                f"{name or self.path.name!r} names no output format. "
                f"Choose from {', '.join(WRITERS)}."
            )
        return name

    def check(self, protected: Iterable[Path]) -> None:
        """Refuse, before any work is done, an output that could never be written."""
        self._format  # noqa: B018
        self.check_place(protected)

    def check_place(self, protected: Iterable[Path]) -> None:
        for other in protected:
            if same_file(self.path, other):
                raise DiplolensError(f"The output would replace {other}. Choose another name.")
        if self.path.exists() and not self.path.is_file():
            raise DiplolensError(
                f"{self.path} is not a plain file. Without -o, labels go to standard output."
            )
        if not os.access(self.path.parent, os.W_OK):
            raise DiplolensError(
                f"The folder {self.path.parent} is missing, or cannot be written to."
            )

    def check_ownership(self, run: Run) -> None:
        if self.path.exists() and not self.overwrite and not OutputLog(run).has(_digest(self.path)):
            raise DiplolensError(
                f"{self.path} exists, and is not as this run wrote it. "
                "Choose another name, or give --overwrite."
            )

    def write(self, run: Run) -> None:
        self.write_with(run, WRITERS[self._format])

    def write_with(self, run: Run, writer: Callable[[Run, IO[bytes]], object]) -> None:
        log, counts = OutputLog(run), Counts.of(run)
        with replacing(self.path.resolve()) as partial:
            with partial.open("wb") as file:
                writer(run, file)
            self.check_ownership(run)
            digest = _digest(partial)
            if self.path.exists() and not self.overwrite and (old := _digest(self.path)) != digest:
                self._check_labels(run, log.counts(old), counts)
            # Noted first, or a kill after the rename would leave what looks like a stranger's file.
            log.add(digest, counts)

    def _check_labels(self, run: Run, old: Counts, new: Counts) -> None:
        if new.labelled < old.labelled and new.unlabelled > old.unlabelled:
            (error,) = run.select("min(v.error)").fetchone()
            cause = f" (such as: {error})" if error else ""
            raise DiplolensError(
                f"{self.path} is left as it was: it has labels for {old.labelled:,} posts, and "
                f"{new.unlabelled:,} are now unfinished or failed{cause}. Run `label` again to "
                "finish them, choose another name, or give --overwrite."
            )


def same_file(first: Path, second: Path) -> bool:
    both_exist = first.exists() and second.exists()
    return first.samefile(second) if both_exist else first.resolve() == second.resolve()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
