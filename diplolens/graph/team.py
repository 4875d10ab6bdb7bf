"""All the agents of one run."""

from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Self

from diplolens.agents.actor import ActorIdentifier
from diplolens.agents.adjudicator import Adjudicator
from diplolens.agents.evidence import EvidenceFinder
from diplolens.agents.examiner import Examiner
from diplolens.agents.screener import Screener
from diplolens.agents.specialists import Effort, NarrativeExtractor, Specialist, TechniqueDetector
from diplolens.screener.fitted import Fitted
from diplolens.signals.aggregator import SignalAggregator


@dataclass(frozen=True)
class Team:
    aggregator: SignalAggregator
    identifier: ActorIdentifier
    screener: Screener
    specialists: list[Specialist]
    examiner: Examiner
    adjudicator: Adjudicator
    evidence: EvidenceFinder

    @classmethod
    def form(
        cls,
        aggregator: SignalAggregator,
        fitted: Fitted,
        identifier: ActorIdentifier,
        examiner: Examiner,
        *,
        effort: Effort,
        pool: Executor,
    ) -> Self:
        codebook = aggregator.codebook
        return cls(
            aggregator,
            identifier,
            Screener(fitted, aggregator, pool),
            [
                *(TechniqueDetector(label, aggregator, effort) for label in codebook.techniques),
                *(NarrativeExtractor(label, aggregator, effort) for label in codebook.narratives),
            ],
            examiner,
            Adjudicator(aggregator, examiner, effort, fitted.manifest.languages),
            EvidenceFinder(aggregator, examiner),
        )
