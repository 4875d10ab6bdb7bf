"""The embeddings that a run file keeps, so that no text is embedded twice."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from diplolens.errors import DiplolensError
from diplolens.runs.store.database import digest, scalar, updating


def read_embeddings(database: sqlite3.Connection, texts: Sequence[str]) -> dict[str, bytes]:
    query = "SELECT vector FROM embeddings WHERE key = ?"
    return {t: found for t in texts if (found := scalar(database, query, digest(t.encode())))}


def write_embeddings(database: sqlite3.Connection, embeddings: Mapping[str, bytes]) -> None:
    rows = [(digest(text.encode()), vector) for text, vector in embeddings.items()]
    database.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)


def delete_embeddings(database: sqlite3.Connection, texts: Iterable[str]) -> None:
    keys = [[digest(text.encode())] for text in texts]
    database.executemany("DELETE FROM embeddings WHERE key = ?", keys)


@dataclass(frozen=True)
class RunEmbeddings:
    """The store of a run that is open for reading. With a `path`, new embeddings go into it."""

    database: sqlite3.Connection
    path: Path | None = None

    def recall_embeddings(self, texts: Sequence[str]) -> dict[str, bytes]:
        return read_embeddings(self.database, texts)

    def record_embeddings(self, embeddings: Mapping[str, bytes]) -> None:
        if self.path:
            # They only save time, so a file that cannot be written to is no obstacle.
            with suppress(DiplolensError), updating(self.path) as database:
                write_embeddings(database, embeddings)
