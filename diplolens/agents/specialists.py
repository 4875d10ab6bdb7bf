"""The technique detectors and narrative extractors. Each looks after one label."""

from abc import ABC, abstractmethod
from typing import Literal, NamedTuple

from diplolens.agents.screener import Case
from diplolens.backends.dispatch import Answered
from diplolens.codebook.schema import PROPAGANDA, Label
from diplolens.signals.aggregator import Role, SignalAggregator
from diplolens.signals.trace import Step

Effort = Literal["fast", "balanced", "thorough"]


class Plan(NamedTuple):
    questions: tuple[str, ...]
    note: str
    chance: float | None = None


_NEVER = Plan((), "not asked: effort is fast")
_NO_WORDS = Plan((), "not asked: the post has nothing but links")


class Specialist(ABC):
    """Decides whether to put its questions about a post, and turns the answers into signals."""

    role: Role

    def __init__(self, label: Label, aggregator: SignalAggregator, effort: Effort) -> None:
        self.label, self._aggregator, self._effort = label, aggregator, effort
        self.name = f"{label.id} {self.role}"

    def plan_all(self, cases: list[Case]) -> dict[int, Plan]:
        return {i: self.plan(case) for i, case in enumerate(cases) if self.label.id in case.priors}

    def plan(self, case: Case) -> Plan:
        if self._effort == "fast":
            return _NEVER
        if not case.clauses:
            return _NO_WORDS
        if self._effort == "thorough":
            return Plan(self.label.checklist, "asked: effort is thorough")
        if not self._aggregator.screened.issuperset(self._bears_on()):
            return Plan(self.label.checklist, "asked: the screener has no signal")
        chances = self._chances_of_change(case)
        chance = max(chances.values())
        if any(self._aggregator.rule(label).is_worth(own) for label, own in chances.items()):
            return Plan(self.label.checklist, "asked: the answer could change a label", chance)
        return Plan((), "not asked: the answer is unlikely to change a label", chance)

    def report(self, case: Case, plan: Plan, answered: Answered | None) -> Step:
        if not plan.questions or answered is None:
            return Step(self.name, plan.note, plan.chance)
        own = {q: answered.log_odds[q] for q in plan.questions if q in answered.log_odds}
        label = self.label.id
        signals = self._aggregator.rule(label).signals(label, own, case.priors[label])
        calls = sorted({answered.calls[q] for q in plan.questions if q in answered.calls})
        return Step(self.name, plan.note, plan.chance, tuple(signals), tuple(calls))

    def _chance_for(self, label: str, case: Case) -> float:
        threshold = self._aggregator.threshold(label, case.priors)
        return self._aggregator.rule(label).chance_of_change(case.priors[label], threshold)

    @abstractmethod
    def _bears_on(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _chances_of_change(self, case: Case) -> dict[str, float]: ...


class TechniqueDetector(Specialist):
    role: Role = "detector"

    def _bears_on(self) -> tuple[str, ...]:
        return (
            (self.label.id, PROPAGANDA)
            if self.label.id in self._aggregator.gated
            else (self.label.id,)
        )

    def _chances_of_change(self, case: Case) -> dict[str, float]:
        """Its answers can change whether the post is propaganda and, if it is, the technique."""
        flips = self._chance_for(PROPAGANDA, case)
        flagged = 1 - flips if self._aggregator.is_propaganda(case.priors) else flips
        terms = self._aggregator.rule(PROPAGANDA).terms
        counts = any(terms[q].weight for q in self.label.checklist if q in terms)
        return {
            PROPAGANDA: flips * counts,
            self.label.id: flagged * self._chance_for(self.label.id, case),
        }


class NarrativeExtractor(Specialist):
    role: Role = "extractor"

    def _bears_on(self) -> tuple[str, ...]:
        return (self.label.id,)

    def _chances_of_change(self, case: Case) -> dict[str, float]:
        return {self.label.id: self._chance_for(self.label.id, case)}
