"""Reading a run file."""

import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import orjson

from diplolens.errors import DiplolensError
from diplolens.runs.database import reading
from diplolens.signals.codebook import Codebook
from diplolens.signals.trace import Signal, Status, Step

Result = dict[str, Any]
"""One row of output, as docs/formats.md describes it."""

FIELDS = (
    *("id", "status", "text", "account", "time", "repost", "actor", "actor_source", "language"),
    *("language_measured", "propaganda", "groups", "techniques", "narratives", "leaning"),
    *("probabilities", "evidence", "asked", "error"),
)
UNFINISHED = "not labelled yet: run the same command again"
_ROWS = """
FROM rows r JOIN posts p ON p.id = r.post
LEFT JOIN verdicts v ON v.settings = :settings AND v.post = r.post AND r.skipped IS NULL
"""
_RESULT = (
    "r.id, p.text, r.account, r.time, p.kind, r.skipped, v.error, v.verdict, r.columns, r.cells"
)


@dataclass(frozen=True)
class Usage:
    requests: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    seconds: float
    cost: float | None
    """US dollars. None if some call's price is not known."""


@dataclass(frozen=True)
class StoredCall:
    id: int
    model: str
    prompt: list[str]
    reply: str
    error: str | None
    usage: Usage


@dataclass(frozen=True)
class Trace:
    result: Result
    steps: list[Step]
    calls: list[StoredCall]


def _status(
    skipped: str | None, error: str | None, verdict: str | None
) -> tuple[Status, str | None]:
    if verdict:
        return "ok", None
    return ("failed", error) if error else ("skipped", skipped or UNFINISHED)


class Run:
    """The latest input, under the latest settings."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        self._texts: dict[int, str] = {}

    @classmethod
    @contextmanager
    def open(cls, path: str | Path) -> Iterator[Self]:
        with reading(Path(path)) as database:
            yield cls(database)

    @cached_property
    def _latest(self) -> tuple[int, str, int]:
        query = "SELECT id, json, codebook FROM settings ORDER BY used DESC"
        if (found := self._database.execute(query).fetchone()) is None:
            raise DiplolensError("The run stopped before it labelled anything. Run `label` again.")
        return found[0], found[1], found[2]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(orjson.loads(self._latest[1]))

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.model_validate_json(self._text(self._latest[2]))

    def _text(self, number: int) -> str:
        return str(
            self._database.execute("SELECT text FROM texts WHERE id = ?", [number]).fetchone()[0]
        )

    def _name(self, number: int) -> str:
        if number not in self._texts:
            self._texts[number] = self._text(number)
        return self._texts[number]

    def _select(self, what: str, rest: str = "", **values: object) -> sqlite3.Cursor:
        return self._database.execute(
            f"SELECT {what} {_ROWS} {rest}", {"settings": self._latest[0], **values}
        )

    @cached_property
    def _headers(self) -> dict[int, list[str]]:
        """Each set of the user's columns, renamed where they clash with ours."""
        query = "SELECT columns FROM rows GROUP BY columns ORDER BY min(position)"
        headers = {
            n: orjson.loads(self._text(n)) for (n,) in self._database.execute(query).fetchall()
        }
        renamed = self.rename([name for names in headers.values() for name in names])
        return {number: [renamed[name] for name in names] for number, names in headers.items()}

    def rename(self, columns: list[str]) -> dict[str, str]:
        ours = {*FIELDS, *(f"p_{label}" for label in self.codebook.meanings)}
        taken, renamed = ours | set(columns), {}
        for name in dict.fromkeys(columns):
            renamed[name] = name
            while name in ours and renamed[name] in taken:
                renamed[name] = f"input_{renamed[name]}"
            taken.add(renamed[name])
        return renamed

    @property
    def other_columns(self) -> list[str]:
        return list(dict.fromkeys(name for names in self._headers.values() for name in names))

    def results(self) -> Iterator[Result]:
        """One for each input row, in input order."""
        return map(self._result, self._select(_RESULT, "ORDER BY r.position"))

    def statuses(self) -> Iterator[tuple[str, str, str | None, dict[str, Any] | None]]:
        """Each row's id, status, error and verdict: quicker than its whole result."""
        rows = self._select("r.id, r.skipped, v.error, v.verdict", "ORDER BY r.position")
        for id_, skipped, error, verdict in rows:
            yield id_, *_status(skipped, error, verdict), verdict and orjson.loads(verdict)

    def _result(self, row: tuple[Any, ...]) -> Result:
        id_, text, account, time, kind, skipped, error, verdict, columns, cells = row
        status, error = _status(skipped, error, verdict)
        result = {"id": id_, "status": status, "text": text, "account": account, "time": time}
        result["repost"] = kind == "repost"
        if verdict:
            result |= orjson.loads(verdict)
            result["evidence"] = [
                {"label": label, "quote": text[start:end], "start": start, "end": end}
                for label, start, end in result["evidence"]
            ]
        else:
            result["error"] = error
        result.update(zip(self._headers[columns], orjson.loads(cells), strict=True))
        return result

    def traces(self, id_: str | None = None) -> Iterator[Trace]:
        """Of the rows that have this id, or of all rows."""
        rest = "WHERE :id IS NULL OR r.id = :id ORDER BY r.position"
        for *row, trace in self._select(f"{_RESULT}, v.trace", rest, id=id_):
            steps = [self._step(*step) for step in orjson.loads(trace or "[]")]
            calls = sorted({call for step in steps for call in step.calls})
            yield Trace(self._result(tuple(row)), steps, [self._call(call) for call in calls])

    def _step(
        self, agent: int, note: int, chance: float | None = None, signals: Any = (), calls: Any = ()
    ) -> Step:
        name = self._name
        unpacked = tuple(
            Signal(name(label), name(source), *rest) for label, source, *rest in signals
        )
        return Step(name(agent), name(note), chance, unpacked, tuple(calls))

    def _call(self, number: int) -> StoredCall:
        query = self._database.execute("SELECT * FROM calls WHERE id = ?", [number])
        _, model, prompt, reply, error, *usage = query.fetchone()
        pieces = [self._text(piece) for piece in orjson.loads(prompt)]
        return StoredCall(number, self._name(model), pieces, reply, error, Usage(*usage))

    def usage(self, after_call: int = 0) -> Usage:
        query = """SELECT coalesce(sum(requests), 0), coalesce(sum(input_tokens), 0),
            coalesce(sum(cached_tokens), 0), coalesce(sum(output_tokens), 0), total(seconds),
            iif(count(cost) = count(*), total(cost), NULL) FROM calls WHERE id > ?"""
        return Usage(*self._database.execute(query, [after_call]).fetchone())

    def last_call(self) -> int:
        return int(self._database.execute("SELECT coalesce(max(id), 0) FROM calls").fetchone()[0])

    def unknown_countries(self) -> Counter[str]:
        """The names in the input's actor column that are none of the codebook's actors."""
        query = """SELECT country, count(*) FROM rows JOIN posts p ON p.id = post
            WHERE country NOT NULL GROUP BY 1"""
        named = self.codebook.actor_named
        return Counter({name: n for name, n in self._database.execute(query) if not named(name)})

    def wrote(self, digest: bytes) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM outputs WHERE digest = ?", [digest]).fetchone()
        )

    def note_output(self, digest: bytes) -> None:
        with self._database:
            self._database.execute("INSERT OR IGNORE INTO outputs VALUES (?)", [digest])
