"""The agents for labels that nobody has trained: the embedder, and their specialists."""

from collections.abc import Sequence

from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer
from diplolens.agents.screener import EMBEDDING, TAUGHT
from diplolens.agents.specialists import Effort, Specialist
from diplolens.calibration.new_labels import NewLabels, doubt
from diplolens.codebook.schema import Label
from diplolens.signals.trace import Signal


class Embedder(Agent):
    """Compares a post with each description, and foresees what the LLM would say."""

    name = "embedder"

    def __init__(self, new: NewLabels) -> None:
        self._new = new

    def plan(self, case: Case) -> Plan | None:
        if not self._new.applying(case.identity.actor):
            return None
        return Plan("compared the post with the new labels' descriptions")

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        new, signals = self._new, []
        features, heads = new.features(case.post, case.identity.actor), new.calibration.heads
        for label, log_odds in new.ranked(new.calibration.scales, features).items():
            signals.append(self.signal(case, label, EMBEDDING, log_odds))
            if new.calibration.read:
                foreseen = heads[label].foresee(features.vector)
                signals.append(self.signal(case, label, TAUGHT, foreseen))
        return Finding(signals)

    def signal(self, case: Case, label: str, source: str, log_odds: float) -> Signal:
        weight = self._new.weight(log_odds) if source == EMBEDDING else log_odds
        return Signal(label, source, log_odds, weight)


class NewLabelSpecialist(Specialist):
    """Those of one post all ask or none does, as each also hears its siblings' answers."""

    def __init__(self, label: Label, new: NewLabels, effort: Effort) -> None:
        self.role, self._new = new.aggregator.role(label.id), new
        super().__init__(label, new.aggregator, effort)

    def _plan_if_unsure(self, case: Case) -> Plan:
        known = self._new.calibration
        if not known.read:
            return Plan("asked: no head has been taught", True, self.questions)
        if known.has_read(case.post, case.identity.actor):
            return Plan(
                "asked: the post is in the sample that taught the head", True, self.questions
            )
        chance = doubt(z for label, z in case.log_odds.items() if label in known.heads)
        if chance >= known.least_chance:
            return Plan("asked: the head is unsure of a new label", True, self.questions, chance)
        return Plan("not asked: the head is sure enough of every new label", False, (), chance)

    def _signals(self, label: str, said: dict[str, float | None], case: Case) -> list[Signal]:
        head = self._new.calibration.heads.get(label)
        return head.rule.signals(label, said, 0.0) if head else []
