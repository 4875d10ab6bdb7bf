"""The evidence finder: for each label, the clause that drove it."""

from collections.abc import Sequence
from dataclasses import replace

from diplolens.agents.agent import Case
from diplolens.agents.examiner import Answer, Examiner, Question, Request, calls_of, error_of
from diplolens.codebook.schema import PROPAGANDA
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import CERTAIN, sigmoid
from diplolens.signals.trace import Evidence, Outcome, Step

NAME = "evidence"
_LONGEST_PAIR = 0.75
"""The share of a post that a quote of two clauses may take."""
_WEAKEST_PARTNER = 0.3


class EvidenceFinder:
    def __init__(self, aggregator: SignalAggregator, examiner: Examiner) -> None:
        self._aggregator, self._examiner = aggregator, examiner
        self._checklists = {label.id: label.checklist for label in aggregator.codebook.labels}

    def quote_all(self, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Where the screener cannot say what drove a label, the LLM is asked about each clause."""
        requests = [self._requests(*pair) for pair in zip(cases, outcomes, strict=True)]
        replies = iter(self._examiner.ask([request for own in requests for request in own]))
        return [
            self._quoted(case, outcome, [next(replies) for _ in own])
            for case, outcome, own in zip(cases, outcomes, requests, strict=True)
        ]

    def _requests(self, case: Case, outcome: Outcome) -> list[Request]:
        questions = [
            Question(text, self._aggregator.role(label))
            for label in (outcome.verdict.labels if outcome.verdict else ())
            if label not in case.shares and len(case.clauses) > 1
            for text in self._checklists[label]
        ]
        return [Request(case.identity.actor, c.plain, questions) for c in case.clauses if questions]

    def _quoted(self, case: Case, outcome: Outcome, by_clause: list[list[Answer]]) -> Outcome:
        verdict, error, steps = outcome
        if answers := [answer for own in by_clause for answer in own]:
            step = Step(NAME, "asked about each clause", calls=calls_of(answers), kind="evidence")
            steps, error = [*steps, step], error_of(answers)
        if error or verdict is None:
            return Outcome(None, error, steps)
        evidence = [self._quote(label, case, by_clause) for label in verdict.labels]
        verdict = replace(verdict, evidence=evidence, asked=verdict.asked + len(answers))
        return Outcome(verdict, None, steps)

    def _quote(self, label: str, case: Case, by_clause: list[list[Answer]]) -> Evidence:
        if label in case.shares:
            first, last = self._densest(label, case)
        else:
            own = self._checklists[label]
            strength = [
                sum(-CERTAIN if z is None else z for q, z, _, _ in answers if q.text in own)
                for answers in by_clause
            ] or [0.0]
            first = last = strength.index(max(strength))
        return Evidence(label, case.clauses[first].start, case.clauses[last].end)

    def _densest(self, label: str, case: Case) -> tuple[int, int]:
        """The clause, or two neighbours, that add most beyond what their length would."""
        parts = [label]
        if label in self._aggregator.gated and PROPAGANDA in case.shares:
            parts.append(PROPAGANDA)
        # A change in log-odds moves the log of a probability by (1 - p) times as much.
        read = [s for step in case.steps if step.kind == "reader" for s in step.signals]
        pulls = [sigmoid(-sum(s.weight for s in read if s.label == part)) for part in parts]
        added = [
            sum(pull * share for pull, share in zip(pulls, shares, strict=True))
            for shares in zip(*(case.shares[part] for part in parts), strict=True)
        ]
        lengths = [len(clause.plain) for clause in case.clauses]
        whole = sum(lengths)
        density = sum(added) / whole
        excess = [own - density * length for own, length in zip(added, lengths, strict=True)]
        spans = {(i, i): value for i, value in enumerate(excess)}
        for i in range(len(excess) - 1):
            weaker, stronger = sorted(excess[i : i + 2])
            short = lengths[i] + lengths[i + 1] < _LONGEST_PAIR * whole
            if short and weaker > _WEAKEST_PARTNER * stronger:
                spans[i, i + 1] = weaker + stronger
        return max(spans, key=spans.__getitem__)
