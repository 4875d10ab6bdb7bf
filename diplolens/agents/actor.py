"""The actor identifier: whom a post speaks for, and in what language."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

from diplolens.codebook.schema import Codebook
from diplolens.posts.post import Post
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.language import language_of
from diplolens.signals.aggregator import Decision
from diplolens.signals.maths import logit
from diplolens.signals.trace import Signal, Step, Verdict

NAME = "actor identifier"
actor_step = partial(Step, NAME, kind="actor")


class Identity(NamedTuple):
    actor: str | None
    name: str | None
    source: str
    """As in `Attribution`, which describes these three."""
    language: str | None
    step: Step

    def verdict(
        self, decision: Decision, codebook: Codebook, measured: Collection[str], asked: int
    ) -> Verdict:
        """`measured` has the languages on which the system's accuracy is known."""
        return Verdict(
            actor=self.actor,
            actor_name=self.name,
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
    def __init__(self, attributor: Attributor) -> None:
        self.attributor = attributor

    def identify(self, post: Post) -> Identity:
        found = self.attributor.of_post(post)
        signals = tuple(
            Signal(actor, "author model", logit(chance), logit(chance))
            for actor, chance in found.probabilities
        )
        note = f"{found.actor or found.name or 'none of the actors'}, {found.reason}"
        language = post.language or language_of(post.text)
        step = actor_step(note, signals=signals)
        return Identity(found.actor, found.name, found.source, language, step)
