"""A line in memory for each row of a run, so that it can be filtered and counted at once."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from diplolens.codebook.schema import PROPAGANDA
from diplolens.runs.store.database import scalar
from diplolens.runs.store.results import read_verdict, status_of
from diplolens.runs.store.reviews import Marks, Status
from diplolens.runs.store.run import Run
from diplolens.signals.trace import Status as RowStatus

_COLUMNS = """r.position, r.id, r.post, p.text, r.account, r.time, p.kind IS 'repost',
r.skipped, v.error, v.verdict, p.country"""
_NEWEST = "SELECT coalesce(max(rowid), 0) FROM verdicts"
_CHUNK = 1000


@dataclass(slots=True)
class Entry:
    position: int
    id: str
    post: int
    text: str
    account: str | None
    time: str | None
    repost: bool
    status: RowStatus
    failed: bool
    """Also true of a row that could not be read, and not of one that is still to do."""
    actor: str | None = None
    actor_name: str | None = None
    guessed: bool = False
    """Whether it has an actor that nobody stated."""
    language: str | None = None
    propaganda: bool | None = None
    model: Marks = Marks()  # noqa: RUF009
    applying: tuple[str, ...] = ()
    uncertainty: float = 0.0
    """The chance that the most doubtful of the model's decisions is wrong."""


def random_number(post: int, copy: int, seed: int = 0) -> float:
    """From 0 to 1, and always the same for one row and seed."""
    key = b"%d %d" % (post, copy) + b" %d" % seed * bool(seed)
    return int.from_bytes(hashlib.blake2b(key).digest()[:8]) / 2**64


class Catalogue:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.entries: list[Entry] = []
        self._generation, self._newest = run.generation(), scalar(run.database, _NEWEST)
        self._shared: dict[Any, Any] = {}

    @classmethod
    def whole(cls, run: Run) -> Catalogue:
        catalogue = cls(run)
        for _ in catalogue.load():
            pass
        return catalogue

    def load(self) -> Iterator[list[Entry]]:
        """A chunk at a time, so that the first rows can be shown before the last are read."""
        rest = f"WHERE r.position > :after ORDER BY r.position LIMIT {_CHUNK}"
        while rows := self.run.select(_COLUMNS, rest, after=len(self.entries)).fetchall():
            self.entries += (chunk := [self._entry(row) for row in rows])
            yield chunk

    @property
    def outdated(self) -> bool:
        """Whether `label` has been started on the run again, with what may be another input."""
        return self.run.generation() != self._generation

    def follow(self) -> list[Entry]:
        """Take in the verdicts that have been stored since the last look."""
        seen, self._newest = self._newest, scalar(self.run.database, _NEWEST)
        rest = "WHERE v.rowid > :seen AND r.position <= :loaded"
        found = self.run.select(_COLUMNS, rest, seen=seen, loaded=len(self.entries))
        fresh = [self._entry(row) for row in found]
        for entry in fresh:
            self.entries[entry.position - 1] = entry
        return fresh

    def _entry(self, row: tuple[Any, ...]) -> Entry:
        position, id_, post, text, account, time, repost, skipped, error, verdict, country = row
        status, failed = status_of(skipped, error, verdict)[0], bool(error or skipped)
        entry = Entry(position, id_, post, text, account, time, bool(repost), status, failed)
        if verdict:
            said = read_verdict(verdict, self.run.labels)
            chances, marks = said["probabilities"], Marks.of(said)
            entry.actor, entry.language = said["actor"], said["language"]
            # Verdicts of 0.2.0 have no name.
            entry.actor_name = self._shared.setdefault(
                name := said.get("actor_name", country), name
            )
            entry.guessed = bool(entry.actor or name) and said["actor_source"] == "inferred"
            entry.propaganda = said["propaganda"]
            entry.model = self._shared.setdefault(marks, marks)
            entry.applying = self._shared.setdefault(labels := tuple(chances), labels)
            for label in (*marks.yes, *([PROPAGANDA] if entry.propaganda else ())):
                chances[label] = 1 - chances[label]
            entry.uncertainty = max(chances.values(), default=0.0)
        return entry

    def final(self, entry: Entry) -> tuple[Marks, Status | None]:
        """The labels after any review, and what that review did."""
        if entry.status == "ok" and (review := self.run.reviews.get(entry.post)):
            return review.over(entry.model, entry.applying)
        return entry.model, None

    def is_reviewed(self, entry: Entry) -> bool:
        return self.final(entry)[1] in ("accepted", "corrected")

    def labelled(self) -> dict[tuple[int, int], Entry]:
        """The labelled rows, by their post and which of its rows they are, from 1."""
        copies, found = Counter[int](), {}
        for entry in self.entries:
            if entry.status == "ok":
                copies[entry.post] += 1
                found[entry.post, copies[entry.post]] = entry
        return found

    def shuffled(self) -> list[Entry]:
        """The labelled rows, in a random order that stays the same as the run grows."""
        rows = self.labelled()
        return [rows[key] for key in sorted(rows, key=lambda key: random_number(*key))]
