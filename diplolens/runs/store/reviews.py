"""A person's review of a post, which is kept beside the model's verdict."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from diplolens.codebook.schema import PROPAGANDA, Codebook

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
