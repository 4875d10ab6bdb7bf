"""Reading a run file."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self, get_args

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import Post
from diplolens.runs.store import reviews
from diplolens.runs.store.database import reading, text_id, to_json
from diplolens.runs.store.reviews import Marks, Review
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
_RESULT = """r.id, r.post, p.text, r.account, r.time, p.kind, r.skipped, v.error, v.verdict,
r.columns, r.cells"""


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
    post: Post

    def said(self, level: str) -> list[str]:
        """The model's techniques, narratives or leaning, whatever a review has made of them."""
        labels: list[str] = self.result.get(f"model_{level}" if self.reviewed else level, [])
        return labels

    @property
    def reviewed(self) -> bool:
        return (
            self.result.get("review") in get_args(reviews.Status) and "model_leaning" in self.result
        )

    def decision(self, label: str) -> str:
        """The model's: yes, leaning or no."""
        if label == PROPAGANDA:
            flagged = self.said("techniques") if self.reviewed else self.result.get(PROPAGANDA)
            return "yes" if flagged else "no"
        yes = frozenset(self.said("techniques") + self.said("narratives"))
        return Marks(yes, frozenset(self.said("leaning"))).decision(label)

    def signals(self, label: str) -> list[Signal]:
        """Those that bear on a label. The first step's are about actors, whose ids may be alike."""
        return [s for step in self.steps[1:] for s in step.signals if s.label == label]


def status_of(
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
            raise DiplolensError(
                "The run has not labelled anything yet. If it stopped, run it again."
            )
        return found[0], found[1], found[2]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(orjson.loads(self._latest[1]))

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.model_validate_json(self._text(self._latest[2]))

    def generation(self) -> int:
        """Goes up each time that `label` starts on the file."""
        return int(self._database.execute("SELECT max(used) FROM settings").fetchone()[0] or 0)

    def newest_verdict(self) -> int:
        return int(self._database.execute("SELECT max(rowid) FROM verdicts").fetchone()[0] or 0)

    def reload(self) -> None:
        for name in ("_latest", "codebook", "_columns", "_headers", "reviews"):
            vars(self).pop(name, None)

    def _text(self, number: int) -> str:
        return str(
            self._database.execute("SELECT text FROM texts WHERE id = ?", [number]).fetchone()[0]
        )

    def _name(self, number: int) -> str:
        if number not in self._texts:
            self._texts[number] = self._text(number)
        return self._texts[number]

    def select(self, what: str, rest: str = "", **values: object) -> sqlite3.Cursor:
        """From each row `r`, with its post `p` and its verdict `v`."""
        return self._database.execute(
            f"SELECT {what} {_ROWS} {rest}", {"settings": self._latest[0], **values}
        )

    @cached_property
    def _columns(self) -> dict[int, list[str]]:
        query = "SELECT DISTINCT columns FROM rows ORDER BY position"
        return {n: orjson.loads(self._text(n)) for (n,) in self._database.execute(query).fetchall()}

    @cached_property
    def _headers(self) -> dict[int, list[str]]:
        """Each set of the user's columns, renamed where they clash with ours."""
        headers = self._columns
        renamed = self.rename([name for names in headers.values() for name in names])
        return {number: [renamed[name] for name in names] for number, names in headers.items()}

    def rename(self, columns: list[str]) -> dict[str, str]:
        ours = {*self.fields, *(f"p_{label}" for label in self.codebook.definition_hashes)}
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

    @property
    def fields(self) -> tuple[str, ...]:
        """Our own fields of a result."""
        return (*FIELDS, *reviews.FIELDS) if self.reviews else FIELDS

    @cached_property
    def reviews(self) -> dict[int, Review]:
        """By post."""
        current = self.codebook.definition_hashes.items()

        @cache
        def judged(text: int) -> frozenset[str]:
            return frozenset(label for label, _ in current & orjson.loads(self._text(text)).items())

        found = self._database.execute("SELECT post, judged, yes, leaning FROM reviews").fetchall()
        return {
            post: Review(Marks(*(frozenset(orjson.loads(own)) for own in marks)), judged(text))
            for post, text, *marks in found
        }

    def set_review(self, post: int, marks: Marks | None, judged: Iterable[str] = ()) -> None:
        """Store a person's labels for a post or, with None, withdraw them."""
        definition_hashes = self.codebook.definition_hashes
        seen = {label: definition_hashes[label] for label in judged}
        with self._database as database:
            database.execute("DELETE FROM reviews WHERE post = ?", [post])
            if marks is not None:
                database.execute(
                    "INSERT INTO reviews VALUES (?, ?, ?, ?, datetime('now'))",
                    [post, *(to_json(sorted(m)) for m in marks), text_id(database, to_json(seen))],
                )
        self.reviews.pop(post, None)
        if marks is not None:
            self.reviews[post] = Review(marks, frozenset(seen))
        vars(self).pop("_headers", None)

    def labelled_rows(self) -> Iterator[Result]:
        """The results as `fit` and `evaluate` read them: our fields, and the kind of post."""
        fields = self.fields
        for *row, kind in self.select(f"{_RESULT}, p.kind", "ORDER BY r.position"):
            result = self._result(tuple(row))
            yield {field: result.get(field) for field in fields} | {"post_type": kind}

    def results(self) -> Iterator[Result]:
        """One for each input row, in input order."""
        return map(self._result, self.select(_RESULT, "ORDER BY r.position"))

    def result_at(self, position: int) -> tuple[Result, str | None]:
        """With the link to the original post."""
        query = self.select(f"{_RESULT}, r.link", "WHERE r.position = :at", at=position)
        *row, link = query.fetchone()
        return self._result(tuple(row)), link

    def statuses(self) -> Iterator[tuple[str, str, str | None, dict[str, Any] | None]]:
        """Each row's id, status, error and verdict: quicker than its whole result."""
        rows = self.select("r.id, r.skipped, v.error, v.verdict", "ORDER BY r.position")
        for id_, skipped, error, verdict in rows:
            yield id_, *status_of(skipped, error, verdict), verdict and orjson.loads(verdict)

    def _result(self, row: tuple[Any, ...]) -> Result:
        id_, post, text, account, time, kind, skipped, error, verdict, columns, cells = row
        status, error = status_of(skipped, error, verdict)
        result = {"id": id_, "status": status, "text": text, "account": account, "time": time}
        result["repost"] = kind == "repost"
        if verdict:
            result |= orjson.loads(verdict)
            if self.reviews:
                result = reviews.reviewed(result, self.reviews.get(post), self.codebook)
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
        return self._traces("WHERE :id IS NULL OR r.id = :id ORDER BY r.position", id=id_)

    def trace_at(self, position: int) -> Trace:
        for trace in self._traces("WHERE r.position = :position", position=position):
            return trace
        raise DiplolensError("The run's input has been replaced. Open it again.")

    def _traces(self, rest: str, **values: object) -> Iterator[Trace]:
        fields = [f"p.{name}" for name in Post.__match_args__]
        for trace, *row in self.select(f"v.trace, {', '.join(fields)}, {_RESULT}", rest, **values):
            steps = [self._step(*step) for step in orjson.loads(trace or "[]")]
            calls = [self.call(n) for n in sorted({n for step in steps for n in step.calls})]
            post, result = Post(*row[: len(fields)]), self._result(tuple(row[len(fields) :]))
            yield Trace(result, steps, calls, post)

    def _step(
        self, agent: int, note: int, chance: float | None = None, signals: Any = (), calls: Any = ()
    ) -> Step:
        name = self._name
        unpacked = tuple(
            Signal(name(label), name(source), *rest) for label, source, *rest in signals
        )
        return Step(name(agent), name(note), chance, unpacked, tuple(calls))

    def call(self, number: int) -> StoredCall:
        query = self._database.execute("SELECT * FROM calls WHERE id = ?", [number])
        _, model, prompt, reply, error, *usage = query.fetchone()
        pieces = [self._text(piece) for piece in orjson.loads(prompt)]
        return StoredCall(number, self._name(model), pieces, reply, error, Usage(*usage))

    def usage(self, after_call: int = 0) -> Usage:
        query = """SELECT coalesce(sum(requests), 0), coalesce(sum(input_tokens), 0),
            coalesce(sum(cached_tokens), 0), coalesce(sum(output_tokens), 0), total(seconds),
            iif(count(cost) = count(*), total(cost), NULL) FROM calls WHERE id > ?"""
        return Usage(*self._database.execute(query, [after_call]).fetchone())

    @property
    def seconds(self) -> float | None:
        """Spent labelling under the latest settings. None for a run of format 1."""
        query = "SELECT seconds FROM settings WHERE id = ?"
        found: float | None = self._database.execute(query, [self._latest[0]]).fetchone()[0]
        return found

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
        try:
            with self._database:
                self._database.execute("INSERT OR IGNORE INTO outputs VALUES (?)", [digest])
        except sqlite3.OperationalError as error:
            # A run that may only be read can still be exported.
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_READONLY:
                raise
