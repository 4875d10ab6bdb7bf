"""People's codes for a post, which are kept beside the model's verdict, and their combination."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.database import decoding, scalar, text_id, text_of, to_json, updating
from diplolens.runs.store.schema import DEFAULT_CODER

Status = Literal["accepted", "corrected", "partial"]
Kind = Literal["blind", "assisted", "settled"]
"""Coded with no other labels in sight, with the model's, or with those of coders who disagree."""
_LEVELS = ("techniques", "narratives", "leaning")
FIELDS = ("review", *(f"model_{level}" for level in _LEVELS))
"""What the results of a run with reviews have besides."""


class Marks(NamedTuple):
    """The labels that a post is given."""

    yes: frozenset[str] = frozenset()
    leaning: frozenset[str] = frozenset()

    @classmethod
    def of(cls, result: Mapping[str, Any]) -> Marks:
        yes = frozenset(result["techniques"] + result["narratives"])
        return cls(yes, frozenset(result["leaning"]))

    @classmethod
    def decided(cls, decisions: Mapping[str, str | None]) -> Marks:
        """From yes, leaning or no for each label."""
        return cls(*(frozenset(x for x, d in decisions.items() if d == own) for own in cls._fields))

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


class Code(NamedTuple):
    """One coder's labels for one post."""

    post: int
    coder: str
    kind: Kind
    marks: Marks
    judged: frozenset[str]


def combine(codes: Iterable[Code]) -> Review:
    """One review from a post's codes, given oldest first.

    A settled label stands. Otherwise each coder's latest code is a vote, and a majority decides.
    A label whose votes for and against are tied is not among those judged.
    """
    codes = list(codes)
    decisions = {label: _majority([*cast.values()]) for label, cast in _votes(codes).items()}
    decisions |= settlements(codes)
    return Review(Marks.decided(decisions), frozenset(x for x, d in decisions.items() if d))


def settlements(codes: Iterable[Code]) -> dict[str, str]:
    """The latest decision on each of a post's labels that has been settled."""
    return {x: c.marks.decision(x) for c in codes if c.kind == "settled" for x in c.judged}


def disputes(codes: Sequence[Code]) -> dict[str, dict[str, bool]]:
    """Who says yes and who no, for each of a post's labels on which coders differ or did blind."""
    found = {}
    for kinds in (("blind", "assisted"), ("blind",)):
        for label, cast in _votes(code for code in codes if code.kind in kinds).items():
            if len({*(said := {c: cast[c] == "yes" for c in sorted(cast)}).values()}) > 1:
                found[label] = said
    return dict(sorted(found.items()))


def _votes(codes: Iterable[Code]) -> dict[str, dict[str, str]]:
    votes = defaultdict[str, dict[str, str]](dict)
    for code in codes:
        for label in code.judged:
            votes[label][code.coder] = code.marks.decision(label)
    return votes


def _majority(votes: list[str]) -> str | None:
    if (lead := 2 * votes.count("yes") - len(votes)) >= 0:
        return "yes" if lead else None
    return "leaning" if votes.count("leaning") > votes.count("no") else "no"


class Reviews(dict[int, Review]):
    """The review of each post that has one: all its coders' codes, combined."""

    def __init__(self, database: sqlite3.Connection, path: Path | None, codebook: Codebook) -> None:
        self._database, self._path, self._hashes = database, path, codebook.definition_hashes
        self.codes: dict[int, list[Code]] = {}
        """By post, oldest first."""
        query = "SELECT post, coder, kind, judged, yes, leaning FROM reviews ORDER BY rowid"
        judged = cache(self._judged)
        with decoding():
            for post, coder, kind, seen, *stored in database.execute(query):
                marks = Marks(*(frozenset(orjson.loads(labels)) for labels in stored))
                self.codes.setdefault(post, []).append(Code(post, coder, kind, marks, judged(seen)))
        self.update({post: combine(codes) for post, codes in self.codes.items()})

    def _judged(self, text: int) -> frozenset[str]:
        seen = orjson.loads(text_of(self._database, text))
        return frozenset(label for label, _ in self._hashes.items() & seen.items())

    @property
    def coders(self) -> list[str]:
        return sorted({code.coder for codes in self.codes.values() for code in codes})

    def coder_named(self, name: str) -> str:
        """The name as the run already spells it, so that Ana and ana are not two coders."""
        if not (name := " ".join(name.split())) or not name.isprintable():
            raise DiplolensError("A coder needs a name, of printable characters.")
        return next((coder for coder in self.coders if coder.casefold() == name.casefold()), name)

    def code(self, post: int, coder: str, kind: Kind) -> Code | None:
        own = (c for c in self.codes.get(post, ()) if (c.coder, c.kind) == (coder, kind))
        return next(own, None)

    def save(
        self,
        post: int,
        marks: Marks | None,
        judged: Iterable[str] = (),
        coder: str = DEFAULT_CODER,
        kind: Kind = "assisted",
    ) -> None:
        """Store a person's labels for a post or, with None, withdraw them."""
        labels = frozenset(() if marks is None else judged)
        self.save_all([Code(post, coder, kind, marks or Marks(), labels)])

    def save_all(self, codes: Sequence[Code]) -> None:
        """In one transaction. Each replaces the code of its post, coder and kind."""
        assert self._path, "A temporary run takes no reviews."
        with updating(self._path) as database:
            for code in codes:
                self._write(database, code)
        for code in codes:
            kept = [c for c in self.codes.pop(code.post, ()) if c[:3] != code[:3]]
            self.pop(code.post, None)
            if kept := kept + [code] * bool(code.judged):
                self.codes[code.post], self[code.post] = kept, combine(kept)

    def _write(self, database: sqlite3.Connection, code: Code) -> None:
        query = "SELECT digest FROM posts WHERE id = ?"
        if scalar(database, query, code.post) != (scalar(self._database, query, code.post) or b""):
            raise DiplolensError("The run's input has been replaced. Open it again.")
        database.execute("DELETE FROM reviews WHERE (post, coder, kind) = (?, ?, ?)", code[:3])
        if seen := {label: self._hashes[label] for label in sorted(code.judged)}:
            marks = (to_json(sorted(labels)) for labels in code.marks)
            database.execute(
                "INSERT INTO reviews VALUES (?, ?, ?, ?, ?, ?, datetime('now'))",
                [*code[:3], *marks, text_id(database, to_json(seen))],
            )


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
