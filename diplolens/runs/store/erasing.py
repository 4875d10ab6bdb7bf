"""Removing from a run file the prompts and answers of texts that have left its input."""

import logging
import re
import sqlite3

import orjson

from diplolens.posts.passages import document_passages
from diplolens.posts.text import clauses, passages, plain
from diplolens.runs.store.database import decoding, digest, scalar, text_of
from diplolens.runs.store.embeddings import delete_embeddings

_log = logging.getLogger(__name__)
_QUOTED = re.compile(r'Post(?: by [^\n]*?)?: "(.*)"')
"""As `Query.post` writes it."""
_NOT_A_WORD = re.compile(r"[\W_]+")
_CALLS = """SELECT call.value FROM verdicts, json_each(trace) step,
json_each(step.value, '$[4]') call"""
_TEXTS_IN_JSON = """SELECT piece.value FROM calls, json_each(prompt) piece
UNION SELECT name.value FROM verdicts, json_each(trace) step, json_each(step.value) name
    WHERE name.key < 2
UNION SELECT name.value FROM verdicts, json_each(trace) step,
    json_each(step.value, '$[3]') signal, json_each(signal.value) name WHERE name.key < 2"""
_TEXT_COLUMNS = """SELECT t.name, k."from" FROM sqlite_schema t, pragma_foreign_key_list(t.name) k
WHERE t.type = 'table' AND k."table" = 'texts'"""


def _key(text: str) -> bytes:
    """The same for a text and for a prompt's copy of it, whose case and brackets may differ."""
    return digest(_NOT_A_WORD.sub("", text.casefold()).encode())


def start_erasing(database: sqlite3.Connection) -> None:
    database.execute("CREATE TEMP TABLE erased_parts (key BLOB PRIMARY KEY) WITHOUT ROWID")
    database.execute("CREATE TEMP TABLE erased_calls (id INTEGER PRIMARY KEY)")


def note_erased(database: sqlite3.Connection, post: int, text: str) -> None:
    """Delete a post's embeddings. Note its calls, and each part that a model may have read."""
    texts = {text, *(text[start:end] for start, end in document_passages(text))}
    parts = {p for t in texts for p in (plain(t), *passages(t), *(c.plain for c in clauses(t)))}
    database.executemany(
        "INSERT OR IGNORE INTO erased_parts VALUES (?)", [[_key(p)] for p in parts]
    )
    delete_embeddings(database, parts)
    own = f"{_CALLS} WHERE settings IN (SELECT id FROM settings) AND post = ?"
    database.execute(f"INSERT OR IGNORE INTO erased_calls {own}", [post])


def erase_calls(database: sqlite3.Connection) -> None:
    """Of an erased call only the tokens, time and cost stay, so that the run's totals hold."""
    if scalar(database, "SELECT 1 FROM erased_parts"):
        database.execute(f"CREATE TEMP TABLE needed AS {_CALLS}")
        database.execute("DELETE FROM erased_calls WHERE id IN needed")
        _add_untraced(database)
        for statement in (
            "DELETE FROM answers WHERE call IN erased_calls",
            "UPDATE calls SET prompt = '[]', reply = '', error = NULL WHERE id IN erased_calls",
            "DELETE FROM calibrations",  # They were learned from the posts.
            "DROP TABLE needed",
        ):
            database.execute(statement)
        _delete_unused_texts(database)
    database.execute("DROP TABLE erased_parts")
    database.execute("DROP TABLE erased_calls")


def _delete_unused_texts(database: sqlite3.Connection) -> None:
    """Prompts are among them, and so is whatever an agent noted about a post."""
    columns = database.execute(_TEXT_COLUMNS).fetchall()
    used = [_TEXTS_IN_JSON, *(f"SELECT {column} FROM {table}" for table, column in columns)]
    database.execute(f"DELETE FROM texts WHERE id NOT IN ({' UNION '.join(used)})")


def _add_untraced(database: sqlite3.Connection) -> None:
    """Calls that no trace names, such as those of an interrupted batch, are known by their text."""
    untraced = "SELECT id, prompt FROM calls WHERE prompt != '[]' AND id NOT IN needed"
    for call, prompt in database.execute(untraced):
        with decoding():
            pieces = [text_of(database, piece) for piece in orjson.loads(prompt)]
        # Any post that is quoted before the last is an example.
        quoted = next(filter(None, map(_QUOTED.findall, reversed(pieces))), pieces)[-1]
        if scalar(database, "SELECT 1 FROM erased_parts WHERE key = ?", _key(quoted)):
            database.execute("INSERT OR IGNORE INTO erased_calls VALUES (?)", [call])


def scrub(database: sqlite3.Connection) -> None:
    """Rewrite the file, if text that was deleted may be left in its free pages or its log."""
    if not scalar(database, "SELECT 1 FROM erasures"):
        return
    database.execute("VACUUM")
    patience = scalar(database, "PRAGMA busy_timeout")
    database.execute("PRAGMA busy_timeout = 1000")
    busy = scalar(database, "PRAGMA wal_checkpoint(TRUNCATE)")
    database.execute(f"PRAGMA busy_timeout = {patience}")
    if busy:
        _log.warning(
            "Another program is reading the run file, so removed posts may still be in it. "
            "Close that program and run the command again before you share the file."
        )
        return
    with database:
        database.execute("DELETE FROM erasures")
