"""The screener: a first pair of signals for every label, from small trained models."""

from collections.abc import Sequence

from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer
from diplolens.screener.fitted import Fitted
from diplolens.screener.tokens import context
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.trace import Signal

ENCODER, NGRAMS = "encoder", "n-grams"


class Screener(Agent):
    name = "screener"

    def __init__(self, fitted: Fitted, aggregator: SignalAggregator) -> None:
        self._aggregator, self._blends = aggregator, fitted.manifest.blends
        self._columns = {label: n for n, label in enumerate(fitted.manifest.definition_hashes)}
        self._reader = fitted.reader if aggregator.screened else None

    def plan(self, case: Case) -> Plan:
        return Plan("read the post") if self._reader else Plan("not used", reads=False)

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        assert self._reader is not None
        author = self._aggregator.codebook.name_of(case.identity.actor)
        reading = self._reader.read(context(author, case.post.kind), case.clauses)
        log_odds, by_clause = reading.log_odds.T.tolist(), reading.shares.T
        signals, shares = list[Signal](), {}
        for label in filter(self._aggregator.screened.__contains__, case.log_odds):
            blend, column = self._blends[label], self._columns[label]
            encoder, ngrams = log_odds[column]
            signals += self.signal(label, ENCODER, encoder), self.signal(label, NGRAMS, ngrams)
            shares[label] = (by_clause[column] @ (blend.encoder, blend.ngrams)).tolist()
        return Finding(signals, shares)

    def signal(self, label: str, source: str, log_odds: float) -> Signal:
        blend = self._blends[label]
        weight = blend.encoder if source == ENCODER else blend.ngrams
        return Signal(label, source, log_odds, weight * log_odds + blend.bias / 2)
