"""The adjudicator's last task: for each label, the clause that drove it."""

from collections.abc import Sequence
from dataclasses import replace

from diplolens.agents.examiner import Examiner, Request
from diplolens.agents.screener import Case
from diplolens.codebook.schema import PROPAGANDA
from diplolens.signals.aggregator import Role, SignalAggregator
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
        quoted = []
        for case, outcome, own in zip(cases, outcomes, requests, strict=True):
            answers, steps = [next(replies) for _ in own], outcome.steps
            if answers:
                calls = {c for clause in answers for a in clause.values() for c in a.calls.values()}
                steps = [*steps, Step(NAME, "asked about each clause", calls=tuple(sorted(calls)))]
            errors = [a.error for clause in answers for a in clause.values() if a.error]
            if errors or outcome.verdict is None:
                quoted.append(Outcome(None, outcome.error or errors[0], steps))
                continue
            said = [
                {q: z for a in clause.values() for q, z in a.log_odds.items()} for clause in answers
            ]
            evidence = [self._quote(label, case, said) for label in outcome.verdict.labels]
            asked = outcome.verdict.asked + sum(map(len, said))
            quoted.append(
                Outcome(replace(outcome.verdict, evidence=evidence, asked=asked), None, steps)
            )
        return quoted

    def _requests(self, case: Case, outcome: Outcome) -> list[Request]:
        questions: dict[Role, list[str]] = {}
        if outcome.verdict and len(case.clauses) > 1:
            for label in outcome.verdict.labels:
                if label not in case.shares:
                    questions.setdefault(self._aggregator.role(label), []).extend(
                        self._checklists[label]
                    )
        clauses = case.clauses if questions else []
        return [Request(case.identity.actor, clause.plain, questions) for clause in clauses]

    def _quote(self, label: str, case: Case, said: list[dict[str, float | None]]) -> Evidence:
        if label in case.shares:
            first, last = self._densest(label, case)
        else:
            strength = [
                sum(-CERTAIN if (z := own.get(q)) is None else z for q in self._checklists[label])
                for own in said
            ] or [0.0]
            first = last = strength.index(max(strength))
        return Evidence(label, case.clauses[first].start, case.clauses[last].end)

    def _densest(self, label: str, case: Case) -> tuple[int, int]:
        """The clause, or two neighbours, that add most beyond what their length would."""
        parts = [label]
        if label in self._aggregator.gated and PROPAGANDA in case.shares:
            parts.append(PROPAGANDA)
        # A change in log-odds moves the log of a probability by (1 - p) times as much.
        pulls = [sigmoid(-case.priors[part]) for part in parts]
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
