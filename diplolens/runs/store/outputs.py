"""The record of the files that a run has written, and may therefore replace."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import orjson
import platformdirs

from diplolens.atomic import replacing
from diplolens.runs.store.database import digest, scalar, to_json
from diplolens.runs.store.run import Run


class Counts(NamedTuple):
    """Of an output's distinct posts. Rows that were skipped are in neither."""

    labelled: int = 0
    unlabelled: int = 0

    @classmethod
    def of(cls, run: Run) -> Counts:
        query = run.select(
            "count(DISTINCT v.post) FILTER (WHERE v.error IS NULL), count(DISTINCT r.post)",
            "WHERE r.skipped IS NULL",
        )
        labelled, posts = query.fetchone()
        return cls(labelled, posts - labelled)


class OutputLog:
    """`label` keeps its record in the run file, and commands that only read in the cache."""

    def __init__(self, run: Run) -> None:
        self._run, self._database = run, run.database

    def _note(self, output: bytes) -> Path:
        cache = os.environ.get("DIPLOLENS_CACHE") or platformdirs.user_cache_path("diplolens")
        # The time tells this run from an earlier one of the same name.
        started = scalar(self._database, "SELECT min(started) FROM settings")
        run = f"{self._run.path and self._run.path.resolve()} {started}"
        return Path(cache, "outputs", digest(os.fsencode(run) + output).hex())

    def has(self, output: bytes) -> bool:
        stored = scalar(self._database, "SELECT 1 FROM outputs WHERE digest = ?", output)
        return bool(stored) or os.access(self._note(output), os.R_OK)

    def counts(self, output: bytes) -> Counts:
        query = "SELECT labelled, unlabelled FROM outputs WHERE digest = ?"
        stored = self._database.execute(query, [output]).fetchone()
        return Counts(*(stored or orjson.loads(self._note(output).read_bytes())))

    def add(self, output: bytes, counts: Counts) -> None:
        if not scalar(self._database, "PRAGMA query_only"):
            with self._database as database:
                database.execute(
                    "INSERT OR REPLACE INTO outputs VALUES (?, ?, ?)", [output, *counts]
                )
            return
        # Without the note, the next export only has to be given --overwrite.
        with suppress(OSError):
            (note := self._note(output)).parent.mkdir(parents=True, exist_ok=True)
            with replacing(note) as partial:
                partial.write_text(to_json(counts))
