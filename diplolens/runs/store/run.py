"""Reading a run file."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import Post
from diplolens.runs.store.calls import StoredCall, Usage, read_call, total_usage
from diplolens.runs.store.database import decoding, reading, scalar, text_of
from diplolens.runs.store.results import (
    DOCUMENT_FIELDS,
    PASSAGE_FIELDS,
    SELECTED,
    Result,
    ResultFormatter,
    read_verdict,
    status_of,
)
from diplolens.runs.store.reviews import Marks, Reviews, reviewed
from diplolens.signals.trace import Signal, Step, StepKind, Word, label_signals

_ROWS = """
FROM rows r JOIN posts p ON p.id = r.post
LEFT JOIN verdicts v ON v.settings = :settings AND v.post = r.post AND r.skipped IS NULL
"""


@dataclass(frozen=True)
class Trace:
    result: Result
    steps: list[Step]
    calls: list[StoredCall]
    post: Post
    model: Marks
    """The model's labels, with propaganda among them, whatever a review has made of them."""

    def decision(self, label: str) -> str:
        """The model's: yes, leaning or no."""
        return self.model.decision(label)

    def signals(self, label: str) -> list[Signal]:
        return [signal for signal in label_signals(self.steps) if signal.label == label]

    def words(self, label: str) -> list[Word]:
        """Those that moved the screener's score for a label most, also if it was not given."""
        return [word for step in self.steps for word in step.words if word.label == label]

    def step(self, kind: StepKind) -> Step:
        """The first of this kind."""
        return next(step for step in self.steps if step.kind == kind)


class Run:
    """Queries on the latest input, under the latest settings."""

    def __init__(self, database: sqlite3.Connection, path: Path | None = None) -> None:
        self.database, self.path = database, path
        self._name = cache(partial(text_of, database))
        self._kind = cache(self._read_kind)

    @classmethod
    @contextmanager
    def open(cls, path: str | Path) -> Iterator[Self]:
        with reading(Path(path)) as database:
            yield cls(database, Path(path))

    @cached_property
    def _latest(self) -> int:
        if latest := scalar(self.database, "SELECT id FROM settings ORDER BY used DESC"):
            return int(latest)
        raise DiplolensError("The run has not labelled anything yet. If it stopped, run it again.")

    def _setting(self, column: str) -> Any:
        return scalar(self.database, f"SELECT {column} FROM settings WHERE id = ?", self._latest)

    @property
    def settings(self) -> dict[str, Any]:
        with decoding():
            shown = orjson.loads(self._setting("json"))
            return {**shown, "inputs": shown["inputs"], "models": shown["models"]}

    @property
    def seconds(self) -> float | None:
        """Spent labelling under the latest settings. None for a run of format 1."""
        return (seconds := self._setting("seconds")) and float(seconds)

    @cached_property
    def codebook(self) -> Codebook:
        return Codebook.model_validate_json(self._name(self._setting("codebook")))

    @cached_property
    def labels(self) -> frozenset[str]:
        """The ids that a verdict can have a probability for."""
        return frozenset(self.codebook.outputs)

    @cached_property
    def reviews(self) -> Reviews:
        return Reviews(self.database, self.path, self.codebook)

    @cached_property
    def _headers(self) -> dict[int, list[str]]:
        found = self.database.execute("SELECT DISTINCT columns FROM rows ORDER BY position")
        return {number: orjson.loads(self._name(number)) for (number,) in found.fetchall()}

    def formatter(self) -> ResultFormatter:
        return ResultFormatter(self.codebook, self.reviews, self._headers, self._extra_fields())

    def _extra_fields(self) -> Sequence[str]:
        query = self.select("1", """WHERE instr(v.verdict, '"passages":[') LIMIT 1""")
        return DOCUMENT_FIELDS if query.fetchone() else ()

    def reload(self) -> None:
        for name in ("_latest", "codebook", "labels", "_headers", "reviews"):
            vars(self).pop(name, None)
        # The id of a text that was erased may be given to another.
        self._name.cache_clear()
        self._kind.cache_clear()

    def generation(self) -> int:
        """Goes up each time that `label` starts on the file."""
        return scalar(self.database, "SELECT max(used) FROM settings") or 0

    def usage(self) -> Usage:
        return total_usage(self.database)

    def select(self, what: str, rest: str = "", **values: object) -> sqlite3.Cursor:
        """From each row `r`, with its post `p` and its verdict `v`."""
        query = f"SELECT {what} {_ROWS} {rest}"
        return self.database.execute(query, {"settings": self._latest, **values})

    def results(self) -> Iterator[Result]:
        """One for each input row, in input order."""
        return map(self.formatter().result, self.select(SELECTED, "ORDER BY r.position"))

    def other_cells(self, every: int = 1) -> Iterator[dict[str, Any]]:
        """The user's other columns of each labelled row, or of every nth, under their own names."""
        rest = "WHERE v.verdict NOT NULL ORDER BY r.position"
        with decoding():
            for columns, cells in islice(self.select("r.columns, r.cells", rest), 0, None, every):
                yield dict(zip(self._headers[columns], orjson.loads(cells), strict=True))

    def labelled_rows(self) -> Iterator[dict[str, object]]:
        """The results as `fit` and `evaluate` read them: no quotes, and none of the user's columns.

        A partial review also lists the labels that it leaves to the model.
        """
        selected = "r.id, r.post, p.text, r.account, r.time, p.kind, r.skipped, v.error, v.verdict"
        found = self.select(selected, "ORDER BY r.position")
        for id_, post, text, account, time, kind, skipped, error, verdict in found:
            row = read_verdict(verdict, self.labels) if verdict else {}
            if verdict and self.reviews:
                row = reviewed(row, self.reviews.get(post), self.codebook)
                if row["review"] == "partial":
                    row["uncoded"] = sorted(self.labels - self.reviews[post].judged)
            row.pop("evidence", None)
            row.pop("passages", None)
            row["id"], row["text"], row["account"], row["time"] = id_, text, account, time
            row["repost"], row["post_type"] = kind == "repost", kind
            row["status"], _ = status_of(skipped, error, verdict)
            yield row

    def traces(self, id_: str | None = None) -> Iterator[Trace]:
        """Of the rows that have this id, or of all rows."""
        return self._traces("WHERE :id IS NULL OR r.id = :id ORDER BY r.position", id=id_)

    def trace_at(self, position: int) -> Trace:
        for trace in self._traces("WHERE r.position = :position", position=position):
            return trace
        raise DiplolensError("The run's input has been replaced. Open it again.")

    def _traces(self, rest: str, **values: object) -> Iterator[Trace]:
        fields, formatter = [f"p.{name}" for name in Post.__match_args__], self.formatter()
        selected = f"v.trace, v.verdict, {', '.join(fields)}, {SELECTED}"
        for trace, verdict, *row in self.select(selected, rest, **values):
            with decoding():
                steps = [self._step(*step) for step in orjson.loads(trace or "[]")]
            numbers = sorted({number for step in steps for number in step.calls})
            calls = [read_call(self.database, number) for number in numbers]
            said = verdict and read_verdict(verdict, self.labels)
            model = Marks.of(said) if said else Marks()
            if said and said[PROPAGANDA]:
                model = model._replace(yes=model.yes | {PROPAGANDA})
            post, result = Post(*row[: len(fields)]), formatter.result(row[len(fields) :])
            yield Trace(result, steps, calls, post, model)

    def _step(
        self,
        agent: int,
        note: int,
        chance: float | None = None,
        signals: Any = (),
        calls: Any = (),
        words: Any = (),
    ) -> Step:
        name = self._name
        signals = tuple(
            Signal(name(label), name(source), *rest) for label, source, *rest in signals
        )
        words = tuple(Word(name(label), *rest) for label, *rest in words)
        return Step(
            name(agent), name(note), chance, signals, tuple(calls), *self._kind(agent), words
        )

    def _read_kind(self, agent: int) -> tuple[StepKind, str | None]:
        found = self.database.execute("SELECT kind, label FROM agents WHERE name = ?", [agent])
        return found.fetchone() or ("reader", None)


class PassageRun(Run):
    """The same run, whose results are a row for each passage of its documents."""

    def _extra_fields(self) -> Sequence[str]:
        return PASSAGE_FIELDS

    def results(self) -> Iterator[Result]:
        rows = self.select(SELECTED, "ORDER BY r.position")
        return chain.from_iterable(map(self.formatter().passage_results, rows))
