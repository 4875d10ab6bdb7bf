"""Deciding whom an account speaks for: from what the user says, what is known, or a guess."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from diplolens.codebook.schema import Codebook, folded
from diplolens.posts.post import NO_ACTOR, Attribution, Post, handle, spelt
from diplolens.screener.authors.evidence import sample
from diplolens.screener.authors.model import AuthorModel, official_accounts

_LEAST_PROBABILITY = 0.5
_LEAST_PROBABILITY_ALONE = 0.9
"""For a post with no account, where what it talks about is easily taken for its author."""
_LEAST_PROBABILITY_UNCLAIMED = 0.8
"""For an author who does not name the actor, or names another country as much."""


@dataclass(frozen=True)
class Attributor:
    codebook: Codebook
    load_model: Callable[[], AuthorModel]
    """Called only when something has to be guessed."""
    listed: Mapping[str, str] = field(default_factory=dict)
    """The user's list: an actor's name for each handle."""
    default: str | None = None
    """The actor of every post that has none, and whose account is not listed."""
    official: Callable[[], Mapping[str, str]] = official_accounts

    @cached_property
    def _model(self) -> AuthorModel:
        return self.load_model()

    def of_post(self, post: Post) -> Attribution:
        """What its row says, or else its account's attribution, or one from this post alone."""
        if post.country:
            return self._stated(post.country, "column", "as the input says")
        return post.attribution or self.of_account([post])

    def of_account(self, posts: Iterable[Post]) -> Attribution:
        """The attribution of an account's posts that state no actor, given all of its posts.

        It does not depend on their order, and only a sample of them is held in memory.
        """
        first = next(posts := iter(posts))
        if name := self.listed.get(handle(first.account or "")):
            return self._stated(name, "accounts", "as the account list says")
        if self.default:
            return self._stated(self.default, "option", "as --actor says")
        stated, spellings = Counter[str](), set[str]()

        def noted() -> Iterator[Post]:
            for post in chain([first], posts):
                stated.update([post.country] if post.country else [])
                spellings.add(spelt(post.account or ""))
                yield post

        drawn = sample(noted())
        if name := self._majority(stated):
            return self._stated(name, "inferred", "as the account's other rows say")
        if not self.codebook.actors:
            return Attribution(None, None, "none", "as the codebook has no actors")
        return self._known(account := min(spellings)) or self._guessed(account, drawn)

    def _stated(self, name: str, source: str, reason: str) -> Attribution:
        actor = self.codebook.actor_named(name)
        kept = None if folded(name) == NO_ACTOR else name.strip()
        return Attribution(actor, self.codebook.name_of(actor) or kept, source, reason)

    def _inferred(self, actor: str | None, reason: str) -> Attribution:
        return Attribution(actor, self.codebook.name_of(actor), "inferred", reason)

    def _majority(self, stated: Counter[str]) -> str | None:
        """A name of the actor that more than half of these rows give."""
        names, votes = dict[str, str](), Counter[str]()
        for name, rows in sorted(stated.items()):
            key = self.codebook.actor_named(name) or folded(name)
            votes[names.setdefault(key, name)] += rows
        return next((name for name, rows in votes.items() if 2 * rows > votes.total()), None)

    def _known(self, account: str) -> Attribution | None:
        model = self._model
        if country := account and (
            model.remembered(account) or self.official().get(handle(account))
        ):
            return self._inferred(model.actor_of(country), f"as a known account of {country}")
        # Of an actor that the model was not trained on, the handle is all that can be read.
        owner = model.actor_of(model.reader.countries.owner(account) or "")
        if owner and owner not in model.actors:
            return self._inferred(owner, "as the handle spells its name")
        if not model.actors and len(self.codebook.actors) == 1:
            return self._inferred(self.codebook.actors[0].id, "as the codebook's only actor")
        return None

    def _guessed(self, account: str, posts: list[Post]) -> Attribution:
        model = self._model
        if not model.actors:
            return Attribution(None, None, "none", "as none is given, and none can be inferred")
        by_country, claimed = model.guess(account, posts)
        chances = {actor: p for c, p in by_country.items() if (actor := model.actor_of(c))}
        best = max(chances, key=chances.__getitem__)
        if not account:
            least = _LEAST_PROBABILITY_ALONE
        elif best in map(model.actor_of, claimed):
            least = _LEAST_PROBABILITY
        else:
            least = _LEAST_PROBABILITY_UNCLAIMED
        read = "the text" if len(posts) == 1 else f"{len(posts)} posts"
        reason = f"inferred from {'the handle and ' if account else ''}{read}"
        found = self._inferred(best if chances[best] > least else None, reason)
        return found._replace(probabilities=tuple(chances.items()))
