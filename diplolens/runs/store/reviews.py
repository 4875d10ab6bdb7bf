"""A person's review of a post, which is kept beside the model's verdict."""

import sqlite3
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.database import decoding, scalar, text_id, text_of, to_json, updating
from diplolens.runs.store.schema import DEFAULT_CODER

Status = Literal["accepted", "corrected", "partial"]
_LEVELS = ("techniques", "narratives", "leaning")
FIELDS = ("review", *(f"model_{level}" for level in _LEVELS))
"""What the results of a run with reviews have besides."""


class Marks(NamedTuple):
    """The labels that a post is given."""

    yes: frozenset[str] = frozenset()
    leaning: frozenset[str] = frozenset()

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> "Marks":
        yes = frozenset(result["techniques"] + result["narratives"])
        return cls(yes, frozenset(result["leaning"]))

    def decision(self, label: str) -> str:
        return "yes" if label in self.yes else "leaning" if label in self.leaning else "no"


class Review(NamedTuple):
    marks: Marks
    judged: frozenset[str]
    """The labels that the reviewer saw, and that still mean the same."""

    def over(self, model: Marks, applying: Iterable[str]) -> tuple[Marks, Status]:
        """The reviewer's labels, and the model's for any that are new since the review."""
        labels = frozenset(applying) - {PROPAGANDA}
        judged = self.judged & labels
        marks = Marks(*(a & judged | b - judged for a, b in zip(self.marks, model, strict=True)))
        if judged < labels:
            return marks, "partial"
        return marks, "accepted" if marks == model else "corrected"


class Reviews(dict[int, Review]):
    """The default coder's reviews, by post."""

    def __init__(self, database: sqlite3.Connection, path: Path | None, codebook: Codebook) -> None:
        self._database, self._path, self._hashes = database, path, codebook.definition_hashes
        query, judged = (
            "SELECT post, judged, yes, leaning FROM reviews WHERE coder = ?",
            cache(self._judged),
        )
        with decoding():
            for post, seen, *stored in database.execute(query, [DEFAULT_CODER]):
                marks = Marks(*(frozenset(orjson.loads(labels)) for labels in stored))
                self[post] = Review(marks, judged(seen))

    def _judged(self, text: int) -> frozenset[str]:
        seen = orjson.loads(text_of(self._database, text))
        return frozenset(label for label, _ in self._hashes.items() & seen.items())

    def save(self, post: int, marks: Marks | None, judged: Iterable[str] = ()) -> None:
        """Store a person's labels for a post or, with None, withdraw them."""
        assert self._path, "A temporary run takes no reviews."
        seen = {label: self._hashes[label] for label in judged}
        query, key = "SELECT digest FROM posts WHERE id = ?", (post, DEFAULT_CODER)
        with updating(self._path) as database:
            if scalar(database, query, post) != (scalar(self._database, query, post) or b""):
                raise DiplolensError("The run's input has been replaced. Open it again.")
            database.execute("DELETE FROM reviews WHERE post = ? AND coder = ?", key)
            if marks is not None:
                database.execute(
                    "INSERT INTO reviews VALUES (?, ?, ?, ?, ?, datetime('now'))",
                    [*key, *(to_json(sorted(m)) for m in marks), text_id(database, to_json(seen))],
                )
        self.pop(post, None)
        if marks is not None:
            self[post] = Review(marks, frozenset(seen))


def reviewed(verdict: dict[str, Any], review: Review | None, codebook: Codebook) -> dict[str, Any]:
    """The verdict with the reviewer's labels in place, and the model's beside them."""
    changed = {"review": None, **{f"model_{level}": verdict[level] for level in _LEVELS}}
    if review:
        marks, changed["review"] = review.over(Marks.of(verdict), verdict["probabilities"])
        techniques = [t.id for t in codebook.techniques if t.id in marks.yes]
        if techniques != verdict["techniques"]:
            changed |= {"propaganda": bool(techniques), "groups": codebook.groups_of(techniques)}
        changed |= {
            "techniques": techniques,
            "narratives": [n.id for n in codebook.narratives if n.id in marks.yes],
            "leaning": [n.id for n in codebook.narratives if n.id in marks.leaning],
            "evidence": [e for e in verdict["evidence"] if e[0] in marks.yes | marks.leaning],
        }
    return verdict | changed
