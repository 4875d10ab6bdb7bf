"""A post, and the labels that someone gave it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Kind = Literal["repost", "reply", "quote"]


@dataclass(frozen=True, slots=True)
class Post:
    """All that the agents see. Rows that agree on these fields are worked out once."""

    text: str
    country: str | None = None
    """Whom the input says the author speaks for, in the input's own words."""
    account: str | None = None
    kind: Kind | None = None
    language: str | None = None
    context: str | None = None
    """The user's columns that a fine-tuned baseline reads beside the text."""


@dataclass(frozen=True, slots=True)
class Labels:
    """None means not known, which is not the same as none."""

    propaganda: bool | None = None
    techniques: frozenset[str] | None = None
    narratives: frozenset[str] | None = None
    leaning: frozenset[str] = frozenset()
    all_levels: bool = True
    """False where knowing the techniques depends on the answer, which would bias 1B and 1C."""
    groups: frozenset[str] | None = None


def handle(account: str) -> str:
    """An account's name, however it was written: @Name, name, or a link to the profile."""
    return account.strip().rstrip("/").rpartition("/")[2].partition("?")[0].lstrip("@").casefold()


class Row(NamedTuple):
    """One row of the input."""

    id: str
    post: Post
    skipped: str | None = None
    """Why it is not to be labelled."""
    account: str | None = None
    time: str | None = None
    link: str | None = None
    others: Mapping[str, Any] = {}
    """The user's other columns."""
