"""The screener: a first pair of signals for every label, from small trained models."""

from collections.abc import Mapping
from concurrent.futures import Executor
from typing import NamedTuple

from diplolens.agents.actor import Identity
from diplolens.posts.post import Post
from diplolens.posts.text import Clause, clauses
from diplolens.screener.fitted import Fitted
from diplolens.screener.tokens import context
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.trace import Signal, Step

NAME = "screener"
ENCODER, NGRAMS = "encoder", "n-grams"


class Case(NamedTuple):
    """A post as the specialists receive it."""

    post: Post
    identity: Identity
    clauses: list[Clause]
    priors: dict[str, float]
    """The log-odds of each label that applies to the post, before the LLM has been asked."""
    shares: dict[str, list[float]]
    """For each screened label, what each clause adds to those log-odds."""
    step: Step


class Screener:
    def __init__(self, fitted: Fitted, aggregator: SignalAggregator, pool: Executor) -> None:
        self._aggregator, self._pool, self._blends = aggregator, pool, fitted.manifest.blends
        self._columns = {
            label: column for column, label in enumerate(fitted.manifest.definition_hashes)
        }
        self._reader = fitted.reader if aggregator.screened else None

    def screen_all(self, posts: list[Post], identities: list[Identity]) -> list[Case]:
        return list(self._pool.map(self.screen, posts, identities))

    def screen(self, post: Post, identity: Identity) -> Case:
        aggregator, parts = self._aggregator, clauses(post.text)
        labels = aggregator.labels_of(identity.actor)
        priors = {label: aggregator.base(label) for label in labels}
        if not parts or self._reader is None:
            note = "not used" if parts else "the post has nothing but links"
            return Case(post, identity, parts, priors, {}, Step(NAME, note))
        reading = self._reader.read(
            context(aggregator.codebook.name_of(identity.actor), post.kind), parts
        )
        log_odds, by_clause = reading.log_odds.T.tolist(), reading.shares.T
        signals: list[Signal] = []
        shares = {}
        for label in labels:
            if label in aggregator.screened:
                blend, column = self._blends[label], self._columns[label]
                encoder, ngrams = log_odds[column]
                first = self._signal(label, ENCODER, encoder)
                second = self._signal(label, NGRAMS, ngrams)
                signals += first, second
                priors[label] = first.weight + second.weight
                shares[label] = (by_clause[column] @ (blend.encoder, blend.ngrams)).tolist()
        return Case(
            post, identity, parts, priors, shares, Step(NAME, "read the post", None, tuple(signals))
        )

    def _signal(self, label: str, source: str, log_odds: float) -> Signal:
        blend = self._blends[label]
        weight = blend.encoder if source == ENCODER else blend.ngrams
        return Signal(label, source, log_odds, weight * log_odds + blend.bias / 2)

    def overridden(self, case: Case, log_odds: Mapping[tuple[str, str], float]) -> Case:
        """The case as it would be had these signals, by label and source, been otherwise."""
        signals, priors = [], dict(case.priors)
        for old in case.step.signals:
            key = old.label, old.source
            signals.append(new := self._signal(*key, log_odds[key]) if key in log_odds else old)
            priors[old.label] += new.weight - old.weight
        return case._replace(priors=priors, step=case.step._replace(signals=tuple(signals)))
