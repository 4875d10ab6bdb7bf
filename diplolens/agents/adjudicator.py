"""The adjudicator: adds signals up, has the LLM rule on conflicts, and gives the verdict."""

import math
from collections.abc import Collection, Sequence

from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer, Question
from diplolens.agents.screener import TRAINED_SOURCES
from diplolens.agents.specialists import Effort
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import Codebook
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.trace import Outcome, Step, label_signals

_CLOSE_CALL = 0.25
"""At `thorough`, a conflict this near the threshold, in log-odds, gets a ruling."""
WEAKEST_RULING = 0.05
"""A model whose rulings move the log-odds by less than this is not asked for any."""


def ruling_question(codebook: Codebook, label: str, in_favour: str, against: str) -> str:
    names = ", ".join(technique.name.lower() for technique in codebook.techniques)
    claims = {entry.id: f"{entry.name}. {entry.description}" for entry in codebook.labels}
    claim = claims.get(label, f"Propaganda, that is, any of: {names}.")
    return f'{claim} Signal "{in_favour}" says yes, "{against}" says no. Final ruling'


class Adjudicator(Agent):
    name, kind = "adjudicator", "adjudicator"

    def __init__(
        self, aggregator: SignalAggregator, effort: Effort, languages: Collection[str]
    ) -> None:
        self._aggregator, self._effort, self._languages = aggregator, effort, languages

    def plan(self, case: Case) -> Plan:
        questions = [
            question
            for label in (case.log_odds if self._effort != "fast" else ())
            if self._worth_a_ruling(label, case) and (question := self._conflict(label, case))
        ]
        if not questions:
            return Plan("weighed the signals", reads=False)
        return Plan("weighed the signals, and asked for a ruling on conflicts", True, questions)

    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        return Finding(
            signal
            for (_, _, label), said, _, _ in answers
            if label is not None
            for signal in self._aggregator.ruling_rule(label).signals(label, {RULING: said}, 0.0)
        )

    def _worth_a_ruling(self, label: str, case: Case) -> bool:
        aggregator, log_odds = self._aggregator, case.log_odds
        if label in aggregator.gated and not aggregator.is_propaganda(log_odds):
            return False
        threshold, rule = aggregator.threshold(label, log_odds), aggregator.ruling_rule(label)
        if self._effort == "thorough" and abs(log_odds[label] - threshold) < _CLOSE_CALL:
            return rule.spread >= WEAKEST_RULING
        return rule.is_worth(rule.chance_of_change(log_odds[label], threshold))

    def _conflict(self, label: str, case: Case) -> Question | None:
        """The question for the LLM, if one signal speaks for the label and another against."""
        threshold = self._aggregator.threshold(label, case.log_odds)
        votes = {
            s.source: s.log_odds - threshold if s.source in TRAINED_SOURCES else s.weight
            for s in label_signals(case.steps)
            if s.label == label and s.log_odds is not None
        }
        ranked = sorted(votes, key=votes.__getitem__)
        if not ranked or not votes[ranked[0]] < 0 < votes[ranked[-1]]:
            return None
        trained = self._aggregator.codebook.without(self._aggregator.new)
        text = ruling_question(trained, label, ranked[-1], ranked[0])
        return Question(text, "adjudicator", label)

    def decide(self, case: Case) -> Outcome:
        if case.error:
            step = Step(self.name, "gave no verdict", kind=self.kind)
            return Outcome(None, case.error, [*case.steps, step])
        no_words = dict.fromkeys(case.log_odds, -math.inf)
        decision = self._aggregator.decide(case.log_odds if case.words else no_words)
        codebook = self._aggregator.codebook
        verdict = case.identity.verdict(decision, codebook, self._languages, case.asked)
        return Outcome(verdict, None, case.steps)
