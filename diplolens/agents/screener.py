"""The agents that read with small trained models: the screener, and the second encoder."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer
from diplolens.agents.specialists import Effort
from diplolens.codebook.schema import PROPAGANDA
from diplolens.posts.text import plain
from diplolens.screener.fitted import SECOND, Fitted
from diplolens.screener.reader import Reader, Reading
from diplolens.screener.tokens import context
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import Floats
from diplolens.signals.trace import Signal, Word

ENCODER, NGRAMS = "encoder", "n-grams"
EMBEDDING, TAUGHT, FITTED = "embedding", "taught head", "fitted head"
TRAINED_SOURCES = (ENCODER, NGRAMS, SECOND, EMBEDDING, TAUGHT, FITTED)
_WORDS_FROM = -3.0
"""Below these log-odds, a chance of one in twenty, a label's words are not kept."""
_WORDS_FOR, _WEAKEST_WORD = 3, 0.05
_WORTH_READING = 0.05
"""The chance of changing a label from which the second encoder reads a post."""


class TrainedReader(Agent):
    def __init__(self, fitted: Fitted, aggregator: SignalAggregator) -> None:
        self._fitted, self._aggregator = fitted, aggregator
        self._columns = {label: n for n, label in enumerate(fitted.manifest.definition_hashes)}
        self._labels = aggregator.screened & fitted.encoded(aggregator.codebook, unseen=True)

    @abstractmethod
    def signal(self, case: Case, label: str, source: str, log_odds: float) -> Signal:
        """The signal, with its weight, for these log-odds of one of its models."""

    def _author(self, case: Case) -> str:
        return context(self._aggregator.codebook.name_of(case.identity.actor), case.post.kind)

    def _read_with(self, reader: Reader, case: Case) -> tuple[list[str], Reading]:
        """The post's screened labels, and the reading of just those."""
        labels = [label for label in case.log_odds if label in self._labels]
        reading = reader.read(self._author(case), plain(case.post.text), case.words)
        columns = [self._columns[label] for label in labels]
        return labels, Reading(*(part[..., columns] for part in reading))


class Screener(TrainedReader):
    """Gives every trained label a first pair of signals."""

    name = "screener"

    def __init__(self, fitted: Fitted, aggregator: SignalAggregator) -> None:
        super().__init__(fitted, aggregator)
        self._blends = fitted.manifest.blends
        self._reader = fitted.reader if self._labels else None

    def plan(self, case: Case) -> Plan:
        return Plan("read the post") if self._reader else Plan("not used", reads=False)

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        assert self._reader is not None
        labels, reading = self._read_with(self._reader, case)
        signals, near = list[Signal](), []
        for label, (encoder, ngrams) in zip(labels, reading.log_odds.T.tolist(), strict=True):
            signals += (
                self.signal(case, label, ENCODER, encoder),
                self.signal(case, label, NGRAMS, ngrams),
            )
            near.append(
                label == PROPAGANDA or signals[-2].weight + signals[-1].weight > _WORDS_FROM
            )
        weights = np.array([(self._blends[x].encoder, self._blends[x].ngrams) for x in labels])
        shares = np.einsum("pwl,lp->lw", reading.shares, weights.reshape(-1, 2))
        words = _strongest_words(case, compress(labels, near), shares[np.array(near, bool)])
        return Finding(signals, dict(zip(labels, shares.tolist(), strict=True)), words=words)

    def signal(self, case: Case, label: str, source: str, log_odds: float) -> Signal:
        blend = self._blends[label]
        weight = blend.encoder if source == ENCODER else blend.ngrams
        return Signal(label, source, log_odds, weight * log_odds + blend.bias / 2)


def _strongest_words(case: Case, labels: Iterable[str], shares: Floats) -> list[Word]:
    """For each label, the words that speak most for it, and the one that speaks most against."""
    ranks = shares.argsort(1)[:, ::-1].tolist()
    return [
        Word(label, case.words[index].plain, round(own[index], 2))
        for label, own, order in zip(labels, shares.tolist(), ranks, strict=True)
        for index in dict.fromkeys([*order[:_WORDS_FOR], order[-1]])
        if abs(own[index]) >= _WEAKEST_WORD
    ]


class SecondEncoder(TrainedReader):
    """A larger encoder, which reads the posts that have a close call."""

    name = SECOND

    def __init__(self, fitted: Fitted, aggregator: SignalAggregator, effort: Effort) -> None:
        super().__init__(fitted, aggregator)
        assert fitted.manifest.second is not None
        self._rules, self._effort = fitted.manifest.second.rules, effort

    def plan(self, case: Case) -> Plan:
        if self._effort != "balanced":
            reads = self._effort == "thorough"
            return Plan(f"{'read' if reads else 'not read'}: effort is {self._effort}", reads)
        aggregator, log_odds = self._aggregator, case.log_odds
        chances = (
            rule.chance_of_change(log_odds[label], aggregator.threshold(label, log_odds))
            for label, rule in self._rules.items()
            if label in log_odds and label in self._labels
            if label not in aggregator.gated or aggregator.is_propaganda(log_odds)
        )
        if (chance := max(chances, default=0.0)) < _WORTH_READING:
            return Plan("not read: it is unlikely to change a label", False, (), chance)
        return Plan("read: it could change a label", True, (), chance)

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        labels, ((log_odds,), (shares,)) = self._read_with(self._fitted.second_reader, case)
        signals, added = [], {}
        for label, said, own in zip(labels, log_odds.tolist(), shares.T, strict=True):
            if label in self._rules:
                signals.append(self.signal(case, label, SECOND, said))
                added[label] = (own * self._rules[label].terms[SECOND].weight).tolist()
        return Finding(signals, added)

    def signal(self, case: Case, label: str, source: str, log_odds: float) -> Signal:
        return self._rules[label].signals(label, {source: log_odds}, case.log_odds[label])[0]
