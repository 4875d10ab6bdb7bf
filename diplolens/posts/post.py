"""A post, and the labels that someone gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Kind = Literal["repost", "reply", "quote", "document"]
NO_ACTOR = "none"
"""What a user writes for an author who speaks for no actor."""
GUESSES_ENDING = ".guessed-accounts.csv"
"""Of the file in which a run lists the accounts whose actor was guessed."""


class Attribution(NamedTuple):
    """Whom an author speaks for, and how that is known."""

    actor: str | None
    """An id in the codebook."""
    name: str | None
    """The codebook's name for the actor, or the user's for one that is not in the codebook."""
    source: str
    """column, accounts, option, inferred, or none where there was nothing to go by."""
    reason: str
    probabilities: tuple[tuple[str, float], ...] = ()
    """Of each actor, where the author model was asked."""

    @property
    def evidence(self) -> str:
        """The reason, with the likeliest actor's probability if the author model gave it."""
        if not self.probabilities:
            return self.reason
        actor, probability = max(self.probabilities, key=lambda pair: pair[1])
        return f"{self.reason}: {actor} {probability:.0%}"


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
    attribution: Attribution | None = field(default=None, kw_only=True, repr=False, compare=False)
    """Its account's, from all of the account's posts. It is worked out anew, and not stored."""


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
    uncoded: frozenset[str] = frozenset()
    """Techniques and narratives that are not known, though others of their kind are."""


def spelt(account: str) -> str:
    """An account's name with its capitals, from @Name, Name, or a link to the profile."""
    return account.strip().rstrip("/").rpartition("/")[2].partition("?")[0].lstrip("@")


def handle(account: str) -> str:
    """An account's name, the same however it was written."""
    return spelt(account).casefold()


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
