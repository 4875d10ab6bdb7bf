"""The technique detectors and narrative extractors. Each asks the LLM about one label."""

from collections.abc import Sequence
from typing import Literal

from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer, Question
from diplolens.codebook.schema import PROPAGANDA, Label
from diplolens.signals.aggregator import Role, SignalAggregator
from diplolens.signals.trace import Signal

Effort = Literal["fast", "balanced", "thorough"]
_NEVER = Plan("not asked: effort is fast", reads=False)


class Specialist(Agent):
    kind = "specialist"
    label: str
    role: Role

    def __init__(self, label: Label, aggregator: SignalAggregator, effort: Effort) -> None:
        self.name, self.label = f"{label.id} {self.role}", label.id
        self.questions = [Question(text, self.role) for text in label.checklist]
        self._aggregator, self._effort = aggregator, effort

    def plan(self, case: Case) -> Plan | None:
        if self.label not in case.log_odds:
            return None
        if self._effort == "fast":
            return _NEVER
        if self._effort == "thorough":
            return Plan("asked: effort is thorough", True, self.questions)
        return self._plan_if_unsure(case)

    def _plan_if_unsure(self, case: Case) -> Plan:
        if self.label not in self._aggregator.screened:
            return Plan("asked: the screener has no signal", True, self.questions)
        chances = self._chances_of_change(case)
        chance = max(chances.values())
        if any(self._aggregator.rule(label).is_worth(own) for label, own in chances.items()):
            return Plan("asked: the answer could change a label", True, self.questions, chance)
        return Plan("not asked: the answer is unlikely to change a label", False, (), chance)

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        """An answer can also bear on propaganda, or on the actor's other narratives."""
        aggregator, said = self._aggregator, {a.question.text: a.log_odds for a in answers}
        if self.label not in aggregator.screened and all(z is None for z in said.values()):
            return Finding((), error=f"the model gave no answer about {self.label}")
        return Finding(
            signal
            for label in sorted(case.log_odds, key=lambda label: label != self.label)
            if aggregator.role(label) == self.role
            for signal in self._signals(label, said, case)
            if signal.weight or label == self.label
        )

    def _signals(self, label: str, said: dict[str, float | None], case: Case) -> list[Signal]:
        return self._aggregator.rule(label).signals(label, said, case.log_odds[label])

    def _chance_for(self, label: str, case: Case) -> float:
        threshold = self._aggregator.threshold(label, case.log_odds)
        return self._aggregator.rule(label).chance_of_change(case.log_odds[label], threshold)

    def _chances_of_change(self, case: Case) -> dict[str, float]:
        """For each label that its answers bear on, the chance that they change the decision."""
        return {self.label: self._chance_for(self.label, case)}


class TechniqueDetector(Specialist):
    role = "detector"

    def _chances_of_change(self, case: Case) -> dict[str, float]:
        if self.label not in self._aggregator.gated:
            return super()._chances_of_change(case)
        flips = self._chance_for(PROPAGANDA, case)
        flagged = 1 - flips if self._aggregator.is_propaganda(case.log_odds) else flips
        terms = self._aggregator.rule(PROPAGANDA).terms
        counts = any(terms[q.text].weight for q in self.questions if q.text in terms)
        own = self._chance_for(self.label, case)
        return {PROPAGANDA: flips * counts, self.label: flagged * own}


class NarrativeExtractor(Specialist):
    role = "extractor"
