"""Holding an input's rows, and writing them into a run file."""

import pickle
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from diplolens.posts.post import Post, Row
from diplolens.runs.store.database import digest, text_id, to_json

POST_FIELDS = ", ".join(Post.__match_args__)
_FIRST_FIELDS = ("text", "country", "account", "kind", "language")
_CHUNK = 1000


def _chunks(rows: Iterable[Row]) -> Iterator[list[Row]]:
    rows = iter(rows)
    while chunk := list(islice(rows, _CHUNK)):
        yield chunk


class Spool:
    """Rows that were read once, and can be gone through again and again without using memory."""

    def __init__(self, rows: Iterable[Row], folder: Path | None = None) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._starts: list[int] = []
        try:
            for chunk in _chunks(rows):
                self._starts.append(self._file.tell())
                # Plain tuples are pickled several times as fast.
                pickle.dump([(id_, _values(post), *rest) for id_, post, *rest in chunk], self._file)
        except BaseException:
            self.close()
            raise

    def __iter__(self) -> Iterator[Row]:
        for start in self._starts:
            self._file.seek(start)
            for id_, post, *rest in pickle.load(self._file):
                yield Row(id_, Post(*post), *rest)

    def close(self) -> None:
        self._file.close()


def _values(post: Post) -> tuple[Any, ...]:
    return tuple(getattr(post, name) for name in Post.__match_args__)


def _digest(post: Post) -> bytes:
    """Of all that a verdict depends on. An empty field of a later format leaves it as it was."""
    fields = zip(Post.__match_args__, _values(post), strict=True)
    return digest(to_json({k: v for k, v in fields if v or k in _FIRST_FIELDS}).encode())


def write_rows(database: sqlite3.Connection, rows: Iterable[Row]) -> None:
    """Replace the rows, and add their posts. Rows whose posts are equal share one."""
    marks = ", ?" * len(Post.__match_args__)
    database.execute("DELETE FROM rows")
    for chunk in _chunks(rows):
        posts = [(_digest(row.post), *_values(row.post)) for row in chunk]
        database.executemany(
            f"INSERT OR IGNORE INTO posts (digest, {POST_FIELDS}) VALUES (?{marks})", posts
        )
        headers = dict.fromkeys(tuple(row.others) for row in chunk)
        headers = {names: text_id(database, to_json(names)) for names in headers}
        cells = ((headers[tuple(r.others)], to_json([*r.others.values()])) for r in chunk)
        database.executemany(
            "INSERT INTO rows SELECT NULL, ?, id, ?, ?, ?, ?, ?, ? FROM posts WHERE digest = ?",
            [
                (r.id, r.skipped, r.account, r.time, r.link, *own, post[0])
                for r, own, post in zip(chunk, cells, posts, strict=True)
            ],
        )
