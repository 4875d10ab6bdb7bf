"""Writing a run file. Every method leaves it consistent, whenever the process is killed."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from diplolens.backends.dispatch import Call
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import Post, Row
from diplolens.runs.store.database import begin, digest, scalar, text_id, to_json
from diplolens.runs.store.embeddings import read_embeddings, write_embeddings
from diplolens.runs.store.erasing import scrub
from diplolens.runs.store.inputs import POST_FIELDS, write_rows
from diplolens.signals.trace import Outcome, Step

_PENDING = """
FROM posts p WHERE p.id > ?
AND EXISTS (SELECT 1 FROM rows WHERE post = p.id AND skipped IS NULL)
AND NOT EXISTS (SELECT 1 FROM verdicts WHERE settings = ? AND post = p.id AND error IS NULL)
"""
_LATEST = "(SELECT id FROM settings ORDER BY used DESC)"
_SHUFFLED = """FROM posts p WHERE digest > ?
AND EXISTS (SELECT 1 FROM rows WHERE post = p.id AND skipped IS NULL) ORDER BY digest LIMIT 1000"""


class Recorder:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._lock = threading.Lock()
        self._names: dict[str, int] = {}
        self._held = False

    @contextmanager
    def holding(self) -> Iterator[None]:
        """What the block changes is stored with the next answer or verdict, or at `commit`."""
        begin(self._database)
        self._held = True
        try:
            yield
        except BaseException:
            self._database.rollback()
            self._held = False
            raise
        finally:
            self._names.clear()

    def commit(self) -> None:
        with self._lock:
            if not self._held:
                return
            if not self._database.in_transaction:  # Another thread's commit failed.
                raise DiplolensError("Could not write the run file. Free some disk space.")
            self._database.commit()
            self._held = False
            scrub(self._database)

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self.commit()
        with self._lock:
            try:
                with self._database:
                    begin(self._database)
                    yield self._database
            except BaseException:
                self._names.clear()
                raise

    def _scalar(self, query: str, *values: object) -> Any:
        with self._lock:
            return scalar(self._database, query, *values)

    def _text(self, text: str) -> int:
        return text_id(self._database, text)

    def _name(self, name: str) -> int:
        """For the few texts that come up in every trace."""
        if name not in self._names:
            self._names[name] = self._text(name)
        return self._names[name]

    def take_input(self, rows: Iterable[Row]) -> None:
        """Replace the rows of a temporary run. A kept one needs `changes.replace_input`."""
        with self._transaction() as database:
            write_rows(database, rows)

    def use_settings(
        self, key: Mapping[str, Any], shown: Mapping[str, Any], codebook: Codebook
    ) -> int:
        """`key` holds all that can change a verdict, and `shown` what a reader wants to know."""
        query = """INSERT INTO settings VALUES (NULL, ?, ?, ?,
            (SELECT coalesce(max(used), 0) + 1 FROM settings), datetime('now'), 0)
        ON CONFLICT (digest) DO UPDATE SET used = excluded.used, json = excluded.json
        RETURNING id"""
        with nullcontext(self._database) if self._held else self._transaction() as database:
            book = self._text(codebook.model_dump_json())
            return int(scalar(database, query, digest(to_json(key).encode()), to_json(shown), book))

    def count_pending(self, settings: int) -> int:
        return int(self._scalar(f"SELECT count(*) {_PENDING}", 0, settings))

    def pending(self, settings: int, size: int) -> Iterator[dict[int, Post]]:
        """Batches of the posts that have no verdict under these settings, failed ones included."""
        query = f"SELECT id, {POST_FIELDS} {_PENDING} ORDER BY id LIMIT ?"
        after = 0
        while True:
            with self._lock:
                found = self._database.execute(query, [after, settings, size]).fetchall()
            if not found:
                return
            after = found[-1][0]
            yield {number: Post(*values) for number, *values in found}

    def shuffled(self) -> Iterator[dict[int, Post]]:
        """Batches of all the posts to label, in a random order that the input's does not change."""
        query, after = f"SELECT digest, id, {POST_FIELDS} {_SHUFFLED}", b""
        while True:
            with self._lock:
                found = self._database.execute(query, [after]).fetchall()
            if not found:
                return
            after = found[-1][0]
            yield {number: Post(*values) for _, number, *values in found}

    def save(self, settings: int, outcomes: Mapping[int, Outcome], seconds: float) -> None:
        with self._transaction() as database:
            database.execute(
                "UPDATE settings SET seconds = seconds + ? WHERE id = ?", [seconds, settings]
            )
            database.executemany(
                "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?)",
                [
                    (settings, post, error, verdict and to_json(verdict), self._trace(steps))
                    for post, (verdict, error, steps) in outcomes.items()
                ],
            )

    def _trace(self, steps: list[Step]) -> str:
        name = self._name
        trace = []
        for agent, note, chance, signals, calls, kind, own, words in steps:
            if agent not in self._names:
                self._database.execute(
                    "REPLACE INTO agents VALUES (?, ?, ?)", [name(agent), kind, own]
                )
            packed = [
                (name(label), name(source), log_odds and round(log_odds, 3), round(weight, 3))
                for label, source, log_odds, weight in signals
            ]
            step: list[object] = [
                name(agent),
                name(note),
                chance and round(chance, 3),
                packed,
                calls,
            ]
            if words:
                step.append([(name(label), *rest) for label, *rest in words])
            trace.append(step if signals or calls else step[: 2 if chance is None else 3])
        return to_json(trace)

    def recall(self, keys: Sequence[bytes]) -> dict[bytes, tuple[int, float | None]]:
        query = f"SELECT * FROM answers WHERE key IN ({','.join('?' * len(keys))})"
        with self._lock:
            return {key: (call, z) for key, call, z in self._database.execute(query, keys)}

    def record(self, call: Call, keys: Sequence[bytes]) -> int:
        reply = call.reply
        with self._transaction() as database:
            prompt = to_json([self._text(piece) for piece in reply.prompt])
            usage = reply.requests, reply.input_tokens, reply.cached_tokens, reply.output_tokens
            said = self._name(call.model), prompt, reply.text, reply.error
            values = *said, *usage, call.seconds, call.cost, reply.cache_write_tokens
            insert = f"INSERT INTO calls VALUES (NULL{', ?' * len(values)}) RETURNING id"
            number = scalar(database, insert, *values)
            database.executemany(
                "INSERT OR REPLACE INTO answers VALUES (?, ?, ?)",
                [(key, number, z) for key, z in zip(keys, reply.log_odds, strict=False)],
            )
        return int(number)

    def recall_embeddings(self, texts: Sequence[str]) -> dict[str, bytes]:
        with self._lock:
            return read_embeddings(self._database, texts)

    def record_embeddings(self, embeddings: Mapping[str, bytes]) -> None:
        with self._transaction() as database:
            write_embeddings(database, embeddings)

    def recall_calibration(self) -> str | None:
        found: str | None = self._scalar(
            f"SELECT json FROM calibrations WHERE settings = {_LATEST}"
        )
        return found

    def record_calibration(self, calibration: str) -> None:
        with self._transaction() as database:
            database.execute(f"REPLACE INTO calibrations VALUES ({_LATEST}, ?)", [calibration])

    def reply_to(self, call: int) -> str:
        return str(self._scalar("SELECT reply FROM calls WHERE id = ?", call))

    def last_call(self) -> int:
        return self._scalar("SELECT max(id) FROM calls") or 0

    def spent(self) -> float:
        return float(self._scalar("SELECT total(cost) FROM calls"))

    def job_of(self, request: str) -> str | None:
        job: str | None = self._scalar("SELECT job FROM jobs WHERE request = ?", request)
        if job:
            self.commit()  # Waiting for it may take hours, and reviewers must be able to write.
        return job

    def set_job(self, requests: Iterable[str], job: str | None) -> None:
        with self._transaction() as database:
            if job is None:
                database.executemany("DELETE FROM jobs WHERE request = ?", [[r] for r in requests])
            else:
                database.executemany(
                    "INSERT OR REPLACE INTO jobs VALUES (?, ?)", [(r, job) for r in requests]
                )
