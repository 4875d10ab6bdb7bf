"""The actor identifier: whom a post speaks for, and in what language."""

from collections.abc import Callable, Collection, Mapping
from functools import cache, partial
from typing import NamedTuple

from diplolens.codebook.schema import Codebook, folded
from diplolens.posts.post import Post, handle
from diplolens.screener.authors import AuthorModel
from diplolens.screener.language import language_of
from diplolens.signals.aggregator import Decision
from diplolens.signals.maths import logit
from diplolens.signals.trace import Signal, Step, Verdict

NAME = "actor identifier"
_SHORTEST_STEM = 4
actor_step = partial(Step, NAME, kind="actor")


class Identity(NamedTuple):
    actor: str | None
    source: str
    """column, accounts, inferred, or none where there was nothing to go by."""
    language: str | None
    step: Step

    def verdict(
        self, decision: Decision, codebook: Codebook, measured: Collection[str], asked: int
    ) -> Verdict:
        """`measured` has the languages on which the system's accuracy is known."""
        return Verdict(
            actor=self.actor,
            actor_source=self.source,
            language=self.language,
            language_measured=self.language in measured,
            propaganda=bool(decision.techniques) if codebook.techniques else None,
            groups=codebook.groups_of(decision.techniques),
            techniques=decision.techniques,
            narratives=decision.narratives,
            leaning=decision.leaning,
            probabilities={label: round(p, 4) for label, p in decision.probabilities.items()},
            asked=asked,
        )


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
            return Identity(actor, source, language, actor_step(note))
        authors = self._authors()
        if post.account and (actor := self._by_handle(post.account, authors)):
            note = f"{actor}, as the handle spells its name"
            return Identity(actor, "inferred", language, actor_step(note))
        if authors is None and len(actors := self._codebook.actors) == 1:
            note = f"{actors[0].id}, as it is the codebook's only actor"
            return Identity(actors[0].id, "inferred", language, actor_step(note))
        if authors is None:
            note = "no actor is given, and none can be inferred"
            return Identity(None, "none", language, actor_step(note))
        chances = authors.probabilities(post.text, post.account)
        actor = max(chances, key=chances.__getitem__)
        basis = "handle and text" if post.account else "text"
        signals = tuple(
            Signal(candidate or "none", basis, logit(chance), logit(chance))
            for candidate, chance in chances.items()
        )
        note = f"{actor or 'none of the actors'}, inferred from {basis}"
        return Identity(actor, "inferred", language, actor_step(note, signals=signals))

    def _by_handle(self, account: str, authors: AuthorModel | None) -> str | None:
        """For the actors that no model was trained on: the only one that the handle names."""
        name = folded(handle(account))
        named = [
            actor.id
            for actor in self._codebook.actors
            if not (authors and actor.id in authors.actors)
            for stems in [map(folded, (actor.name, *actor.aliases, *actor.stems))]
            if any(len(stem) >= _SHORTEST_STEM and stem in name for stem in stems)
        ]
        return named[0] if len(named) == 1 else None
