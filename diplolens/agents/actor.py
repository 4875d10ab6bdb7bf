"""The actor identifier: whom a post speaks for, and in what language."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from diplolens.screening.authors import AuthorModel
from diplolens.screening.language import language_of
from diplolens.signals.codebook import Codebook
from diplolens.signals.maths import logit
from diplolens.signals.post import Post, handle
from diplolens.signals.trace import Signal, Step

NAME = "actor identifier"


class Identity(NamedTuple):
    actor: str | None
    source: str
    """column, accounts, inferred, or none where there was nothing to go by."""
    language: str | None
    step: Step


class ActorIdentifier:
    def __init__(
        self,
        codebook: Codebook,
        accounts: Mapping[str, str],
        authors: Callable[[], AuthorModel | None],
    ) -> None:
        self._codebook, self.accounts, self._authors = codebook, accounts, cache(authors)

    def identify(self, post: Post) -> Identity:
        language = post.language or language_of(post.text)
        listed = self.accounts.get(handle(post.account or ""))
        if stated := post.country or listed:
            source = "column" if post.country else "accounts"
            actor = self._codebook.actor_named(stated)
            origin = "the input" if post.country else "the account list"
            note = f"{actor or 'none of the actors'}, as {origin} says"
            return Identity(actor, source, language, Step(NAME, note))
        if (authors := self._authors()) is None:
            return Identity(
                None, "none", language, Step(NAME, "no actor is given, and none can be inferred")
            )
        chances = authors.probabilities(post.text, post.account)
        actor = max(chances, key=chances.__getitem__)
        basis = "handle and text" if post.account else "text"
        signals = tuple(
            Signal(candidate or "none", basis, logit(chance), logit(chance))
            for candidate, chance in chances.items()
        )
        note = f"{actor or 'none of the actors'}, inferred from {basis}"
        return Identity(actor, "inferred", language, Step(NAME, note, signals=signals))
