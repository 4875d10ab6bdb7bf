"""The adjudicator: weighs the signals, has the LLM rule on conflicts, and gives the verdict."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from diplolens.agents.examiner import Examiner, Request
from diplolens.agents.screener import ENCODER, NGRAMS, Case
from diplolens.agents.specialists import Effort
from diplolens.backends.dispatch import Answered
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.signals.aggregator import Role, SignalAggregator
from diplolens.signals.trace import Outcome, Signal, Step

NAME = "adjudicator"
_CLOSE_CALL = 0.25
"""At `thorough`, a conflict this near the threshold, in log-odds, gets a ruling."""
FAINTEST_RULING = 0.05
"""A model whose rulings move the log-odds by less than this is not asked for any."""


def claim(codebook: Codebook, label: str) -> str:
    """How the question for a ruling on this label begins."""
    if label == PROPAGANDA:
        names = ", ".join(technique.name.lower() for technique in codebook.techniques)
        return f"Propaganda, that is, any of: {names}."
    entry = next(entry for entry in codebook.labels if entry.id == label)
    return f"{entry.name}. {entry.description}"


def ruling_question(codebook: Codebook, label: str, in_favour: str, against: str) -> str:
    signals = f'Signal "{in_favour}" says yes, "{against}" says no.'
    return f"{claim(codebook, label)} {signals} Final ruling"


@dataclass
class _Hearing:
    case: Case
    steps: list[Step]
    log_odds: dict[str, float]
    signals: list[Signal] = field(default_factory=list)
    """The adjudicator's own: answers that bear on another label than their agent's, and rulings."""
    conflicts: dict[str, str] = field(default_factory=dict)
    calls: set[int] = field(default_factory=set)
    asked: int = 0
    error: str | None = None

    def add(self, signal: Signal) -> None:
        self.signals.append(signal)
        self.log_odds[signal.label] += signal.weight


class Adjudicator:
    def __init__(
        self,
        aggregator: SignalAggregator,
        examiner: Examiner,
        effort: Effort,
        languages: Collection[str],
    ) -> None:
        self._aggregator, self._examiner, self._effort = aggregator, examiner, effort
        self._languages = languages

    def adjudicate(
        self,
        cases: Sequence[Case],
        reports: Sequence[list[Step]],
        answers: Sequence[Mapping[Role, Answered]],
    ) -> list[Outcome]:
        hearings = [self._weigh(*each) for each in zip(cases, reports, answers, strict=True)]
        if self._effort != "fast":
            self._hear_conflicts([h for h in hearings if h.case.clauses and not h.error])
        return [self._conclude(hearing) for hearing in hearings]

    def _weigh(self, case: Case, reports: list[Step], answers: Mapping[Role, Answered]) -> _Hearing:
        hearing = _Hearing(case, [case.identity.step, case.step, *reports], dict(case.priors))
        if not answers:
            return hearing
        hearing.error = next((a.error for a in answers.values() if a.error), None)
        reported = [signal for step in reports for signal in step.signals]
        hearing.asked = len(reported)
        for signal in reported:
            hearing.log_odds[signal.label] += signal.weight
        counted = {(signal.label, signal.source) for signal in reported}
        for label, prior in case.priors.items():
            answered = answers.get(self._aggregator.role(label), Answered())
            signals = self._aggregator.rule(label).signals(label, answered.log_odds, prior)
            for signal in signals:
                if signal.weight and (label, signal.source) not in counted:
                    hearing.add(signal)
            if label not in self._aggregator.screened and all(s.log_odds is None for s in signals):
                hearing.error = hearing.error or f"the model gave no answer about {label}"
        return hearing

    def _hear_conflicts(self, hearings: list[_Hearing]) -> None:
        for hearing in hearings:
            hearing.conflicts = {
                label: question
                for label in hearing.log_odds
                if self._worth_a_ruling(label, hearing.log_odds)
                and (question := self._conflict(label, hearing))
            }
        requests = [
            Request(
                h.case.identity.actor, h.case.post.text, {"adjudicator": [*h.conflicts.values()]}
            )
            for h in hearings
        ]
        for hearing, answers in zip(hearings, self._examiner.ask(requests), strict=True):
            answered = answers.get("adjudicator", Answered())
            hearing.error, hearing.calls = answered.error, set(answered.calls.values())
            hearing.asked += len(hearing.conflicts)
            for label, question in hearing.conflicts.items():
                ruling = {RULING: answered.log_odds.get(question)}
                for signal in self._aggregator.ruling_rule(label).signals(label, ruling, 0.0):
                    hearing.add(signal)

    def _worth_a_ruling(self, label: str, log_odds: Mapping[str, float]) -> bool:
        aggregator = self._aggregator
        if label in aggregator.gated and not aggregator.is_propaganda(log_odds):
            return False
        threshold = aggregator.threshold(label, log_odds)
        rule = aggregator.ruling_rule(label)
        if self._effort == "thorough" and abs(log_odds[label] - threshold) < _CLOSE_CALL:
            return rule.spread >= FAINTEST_RULING
        return rule.is_worth(rule.chance_of_change(log_odds[label], threshold))

    def _conflict(self, label: str, hearing: _Hearing) -> str | None:
        """The question for the LLM, if one signal speaks for the label and another against."""
        threshold = self._aggregator.threshold(label, hearing.log_odds)
        votes = {
            s.source: s.log_odds - threshold if s.source in (ENCODER, NGRAMS) else s.weight
            for s in [*(s for step in hearing.steps[1:] for s in step.signals), *hearing.signals]
            if s.label == label and s.log_odds is not None
        }
        ranked = sorted(votes, key=votes.__getitem__)
        if not ranked or not votes[ranked[0]] < 0 < votes[ranked[-1]]:
            return None
        return ruling_question(self._aggregator.codebook, label, ranked[-1], ranked[0])

    def _conclude(self, hearing: _Hearing) -> Outcome:
        note = "weighed the signals"
        if hearing.conflicts:
            note += ", and asked for a ruling where they conflict"
        note = "gave no verdict" if hearing.error else note
        step = Step(NAME, note, None, tuple(hearing.signals), tuple(sorted(hearing.calls)))
        if hearing.error:
            return Outcome(None, hearing.error, [*hearing.steps, step])
        codebook, identity = self._aggregator.codebook, hearing.case.identity
        no_words = dict.fromkeys(hearing.log_odds, -math.inf)
        decision = self._aggregator.decide(hearing.log_odds if hearing.case.clauses else no_words)
        verdict = identity.verdict(decision, codebook, self._languages, hearing.asked)
        return Outcome(verdict, None, [*hearing.steps, step])
