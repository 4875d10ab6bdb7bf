"""The agent that applies the heads of a quick `fit`."""

from collections.abc import Sequence

from diplolens.agents.agent import Case, Finding, Plan
from diplolens.agents.examiner import Answer
from diplolens.agents.screener import FITTED, TrainedReader
from diplolens.calibration.new_labels import NewLabels
from diplolens.errors import DiplolensError
from diplolens.screener.embedding import BASE, EmbeddingStore, embed
from diplolens.screener.fitted import Fitted
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.trace import Signal


class FittedHeads(TrainedReader):
    """Scores the user's own labels, and corrects other readers where the user's codes differ."""

    name = "fitted heads"

    def __init__(
        self,
        fitted: Fitted,
        aggregator: SignalAggregator,
        new: NewLabels | None,
        store: EmbeddingStore | None,
    ) -> None:
        super().__init__(fitted, aggregator)
        if (heads := fitted.manifest.heads) and heads.embedder != BASE:
            raise DiplolensError(f"{fitted.folder} needs {heads.embedder}. Upgrade diplolens.")
        self._heads, self._new, self._store = fitted.heads(aggregator.codebook), new, store

    def plan(self, case: Case) -> Plan | None:
        return Plan("read the post") if self._heads.keys() & case.log_odds else None

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        heads = {label: head for label, head in self._heads.items() if label in case.log_odds}
        (embedding,), screener = embed([case.post.text], store=self._store), {}
        if any(head.screener for head in heads.values()):
            screener = self._fitted.log_odds(self._author(case), case.post.text)
        return Finding(
            self.signal(case, label, FITTED, head.log_odds(embedding, screener))
            for label, head in heads.items()
        )

    def signal(self, case: Case, label: str, source: str, log_odds: float) -> Signal:
        """A correction to a new label is weighed as the signal that it corrects is."""
        new = self._new
        weight = new.weight(log_odds) if new and label in new.labels else log_odds
        return Signal(label, source, log_odds, weight)
