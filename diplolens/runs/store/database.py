"""Opening a run file: one writer at a time, and any number of readers beside it."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import orjson

from diplolens.errors import DiplolensError
from diplolens.runs.store.schema import APPLICATION_ID, FORMAT, MIGRATIONS

DAMAGED = "The run file is damaged. Restore it from a copy, or label into a new one with --run."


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
    found = database.execute("SELECT text, digest FROM texts WHERE id = ?", [number]).fetchone()
    if not found or digest(str(found[0]).encode()) != found[1]:
        raise DiplolensError(DAMAGED)
    return str(found[0])


class decoding:
    """Around code that takes stored JSON apart, which fails only if the file is damaged.

    It is entered for each row, and a class takes a third of the time that a generator does.
    """

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error and isinstance(
            error, ValueError | LookupError | TypeError | sqlite3.ProgrammingError
        ):
            raise DiplolensError(DAMAGED) from None


@contextmanager
def writing(path: Path | None) -> Iterator[sqlite3.Connection]:
    """With no path, the run is a temporary file that SQLite removes.

    An older file is upgraded only together with its first change: see `begin`.
    """
    with _only_writer(path), _explained(path), closing(connect(path)) as database:
        version = _version(database, path)
        database.executescript(
            "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;"
            "PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 33554432"
        )
        if not version:
            with database:
                begin(database)
        try:
            yield database
        except DiplolensError:
            database.rollback()
            # A mistyped command should not leave a new, empty run file behind.
            work = "SELECT 1 FROM settings UNION ALL SELECT 1 FROM calls"
            if path and not version and not database.execute(work).fetchall():
                database.close()
                path.unlink()
            raise


def connect(path: Path | None) -> sqlite3.Connection:
    database = sqlite3.connect(path or "", timeout=30, check_same_thread=False)
    database.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
    return database


def begin(database: sqlite3.Connection) -> None:
    """Start a transaction that writes. It includes the upgrade of an older file."""
    # The lock is taken at once: a reviewer, or a cluster's ledger, may be writing too.
    database.execute("BEGIN IMMEDIATE")
    if (version := scalar(database, "PRAGMA user_version")) < FORMAT:
        # `executescript` would commit.
        for statement in "".join(MIGRATIONS[version:]).split(";\n"):
            database.execute(statement)
        database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        database.execute(f"PRAGMA user_version = {FORMAT}")


@contextmanager
def updating(path: Path) -> Iterator[sqlite3.Connection]:
    """One short transaction, which may run beside the process that is labelling."""
    if not _writable(path):
        raise DiplolensError(f"{path} or its folder cannot be written to.")
    with _explained(path), closing(connect(path)) as database, database:
        _version(database, path)
        begin(database)
        yield database


@contextmanager
def reading(path: Path) -> Iterator[sqlite3.Connection]:
    """The file is never changed. An older one is read from an upgraded, temporary copy."""
    if not path.is_file():
        raise DiplolensError(f"There is no run file at {path}.")
    with _explained(path), ExitStack() as stack:
        database = stack.enter_context(closing(_reader(path)))
        if not (version := _version(database, path)):
            raise DiplolensError(f"{path} holds no run.")
        if version < FORMAT:
            with closing(database) as older:
                older.backup(database := stack.enter_context(closing(connect(None))))
            with database:
                begin(database)
        database.execute("PRAGMA query_only = ON")
        yield database


def _reader(path: Path) -> sqlite3.Connection:
    if _writable(path):
        return connect(path)
    # SQLite could not make the write-ahead log's files here, or not remove them afterwards.
    mode = "mode=ro" if Path(f"{path.resolve()}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{path.resolve().as_uri()}?{mode}", uri=True, check_same_thread=False)


def _writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def is_run(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16) == b"SQLite format 3\0"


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
        if (code := getattr(error, "sqlite_errorcode", None)) is None:
            # Python's own error for bytes that are not UTF-8, which would quote them.
            raise DiplolensError(DAMAGED) from error
        if code & 0xFF in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise DiplolensError(
                f"Could not write {path or 'a temporary run file'}: {error}. Finished posts are "
                "kept. Free some disk space, and run the same command again."
            ) from None
        raise DiplolensError(f"Could not use {path} as a run file: {error}.") from None
