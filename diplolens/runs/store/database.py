"""Opening a run file: one writer at a time, and any number of readers beside it."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import orjson

from diplolens.errors import DiplolensError
from diplolens.runs.store.schema import APPLICATION_ID, FORMAT, MIGRATIONS


def digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=16).digest()


def to_json(value: Any) -> str:
    return orjson.dumps(value, default=tuple).decode()


def scalar(database: sqlite3.Connection, query: str, *values: object) -> Any:
    """The first column of the first row, or None if there is no row."""
    return (database.execute(query, values).fetchone() or [None])[0]


def text_id(database: sqlite3.Connection, text: str) -> int:
    """Store a text once, however often it is used."""
    key, insert = digest(text.encode()), "INSERT INTO texts VALUES (NULL, ?, ?) RETURNING id"
    found = scalar(database, "SELECT id FROM texts WHERE digest = ?", key)
    return int(found or scalar(database, insert, key, text))


def text_of(database: sqlite3.Connection, number: int) -> str:
    return str(scalar(database, "SELECT text FROM texts WHERE id = ?", number))


@contextmanager
def writing(path: Path | None) -> Iterator[sqlite3.Connection]:
    """With no path, the run is a temporary file that SQLite removes."""
    with _only_writer(path), _explained(path), closing(connect(path)) as database:
        version = _version(database, path)
        database.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;"
            "PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 33554432"
        )
        _migrate(database, version)
        try:
            yield database
        except DiplolensError:
            # A mistyped command should not leave a new, empty run file behind.
            work = "SELECT 1 FROM settings UNION ALL SELECT 1 FROM calls"
            if path and not version and not database.execute(work).fetchall():
                database.close()
                path.unlink()
            raise


def connect(path: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(path or "", timeout=30, check_same_thread=False)
    database.execute("PRAGMA synchronous = NORMAL")
    return database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    if not path.is_file():
        raise DiplolensError(f"There is no run file at {path}.")
    with _explained(path), closing(connect(path)) as database:
        if not (version := _version(database, path)):
            raise DiplolensError(f"{path} holds no run.")
        if version == FORMAT or os.access(path, os.W_OK):
            _migrate(database, version)
            yield database
            return
        with closing(connect(None)) as copy:
            database.backup(copy)
            _migrate(copy, version)
            copy.execute("PRAGMA query_only = ON")
            yield copy


def is_run(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _migrate(database: sqlite3.Connection, version: int) -> None:
    for number, script in enumerate(MIGRATIONS[version:], version + 1):
        try:
            database.executescript(
                f"BEGIN IMMEDIATE; {script} PRAGMA application_id = {APPLICATION_ID};"
                f"PRAGMA user_version = {number}; COMMIT"
            )
        except sqlite3.OperationalError:
            database.rollback()
            if _version(database, None) < number:  # Else another reader got there first.
                raise


def _version(database: sqlite3.Connection, path: Path | None) -> int:
    (owner,) = database.execute("PRAGMA application_id").fetchone()
    if owner != APPLICATION_ID and database.execute("SELECT 1 FROM sqlite_schema").fetchone():
        raise DiplolensError(f"{path} is some other program's database, not a run file.")
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT:
        raise DiplolensError(
            f"{path} has format {version}, and this diplolens reads up to {FORMAT}. "
            "Upgrade diplolens."
        )
    return version


@contextmanager
def _only_writer(path: Path | None) -> Iterator[None]:
    if path is None:
        yield
        return
    if not path.parent.is_dir():
        raise DiplolensError(f"The folder {path.parent} is missing.")
    marker = Path(f"{path.resolve()}.lock")
    try:
        lock = filelock.FileLock(marker).acquire(blocking=False)
    except filelock.Timeout:
        raise DiplolensError(
            f"Another process is writing {path}. Wait for it, or name another file with --run."
        ) from None
    with lock:
        try:
            yield
        finally:
            # Safe while it is held: filelock tries again if the file it locked has been unlinked.
            with suppress(OSError):
                marker.unlink()


@contextmanager
def _explained(path: Path | None) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise DiplolensError(
                f"Could not write {path or 'a temporary run file'}: {error}. Finished posts are "
                "kept. Free some disk space, and run the same command again."
            ) from None
        raise DiplolensError(f"Could not use {path} as a run file: {error}.") from None
