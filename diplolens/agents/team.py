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
from diplolens.screening.fitted import Fitted
from diplolens.signals.scales import Scales


@dataclass(frozen=True)
class Team:
    scales: Scales
    identifier: ActorIdentifier
    screener: Screener
    specialists: list[Specialist]
    examiner: Examiner
    adjudicator: Adjudicator
    evidence: EvidenceFinder

    @classmethod
    def form(
        cls,
        scales: Scales,
        fitted: Fitted,
        identifier: ActorIdentifier,
        examiner: Examiner,
        *,
        effort: Effort,
        pool: Executor,
    ) -> Self:
        codebook = scales.codebook
        return cls(
            scales,
            identifier,
            Screener(fitted, scales, pool),
            [
                *(TechniqueDetector(label, scales, effort) for label in codebook.techniques),
                *(NarrativeExtractor(label, scales, effort) for label in codebook.narratives),
            ],
            examiner,
            Adjudicator(scales, examiner, effort, fitted.manifest.languages),
            EvidenceFinder(scales, examiner),
        )
