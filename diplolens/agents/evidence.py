"""The evidence finder: for each label, the clause or phrase that drove it."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from diplolens.agents.agent import Case
from diplolens.agents.examiner import Answer, Examiner, Question, Request, calls_of, error_of
from diplolens.codebook.schema import PROPAGANDA
from diplolens.posts.text import Span, clauses
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import CERTAIN, sigmoid
from diplolens.signals.trace import Evidence, Outcome, Step

NAME = "evidence"
_LONGEST_PAIR = 0.75
"""The share of a post that a quote of two clauses may take."""
_WEAKEST_PARTNER = 0.3
_PHRASE_WORDS = range(3, 9)


class EvidenceFinder:
    def __init__(self, aggregator: SignalAggregator, examiner: Examiner) -> None:
        self._aggregator, self._examiner = aggregator, examiner
        self._labels = {label.id: label for label in aggregator.codebook.labels}

    def quote_all(self, cases: Sequence[Case], outcomes: Sequence[Outcome]) -> list[Outcome]:
        """Where the screener cannot say what drove a label, the LLM is asked about each clause."""
        requests = [self._requests(*pair) for pair in zip(cases, outcomes, strict=True)]
        replies = iter(self._examiner.ask([request for own in requests for request in own]))
        return [
            self._quoted(case, outcome, [next(replies) for _ in own])
            for case, outcome, own in zip(cases, outcomes, requests, strict=True)
        ]

    def _requests(self, case: Case, outcome: Outcome) -> list[Request]:
        labels = (
            [x for x in outcome.verdict.labels if x not in case.shares] if outcome.verdict else []
        )
        parts = clauses(case.post.text) if labels else []
        questions = [
            Question(text, self._aggregator.role(label))
            for label in labels
            for text in self._labels[label].checklist
        ]
        return [Request(case.identity.actor, c.plain, questions) for c in parts if len(parts) > 1]

    def _quoted(self, case: Case, outcome: Outcome, by_clause: list[list[Answer]]) -> Outcome:
        verdict, error, steps = outcome
        if answers := [answer for own in by_clause for answer in own]:
            step = Step(NAME, "asked about each clause", calls=calls_of(answers), kind="evidence")
            steps, error = [*steps, step], error_of(answers)
        if error or verdict is None:
            return Outcome(None, error, steps)
        parts = clauses(case.post.text) if verdict.labels else []
        evidence = [self._quote(label, case, parts, by_clause) for label in verdict.labels]
        verdict = replace(verdict, evidence=evidence, asked=verdict.asked + len(answers))
        return Outcome(verdict, None, steps)

    def _quote(
        self, label: str, case: Case, parts: list[Span], by_clause: list[list[Answer]]
    ) -> Evidence:
        if label not in case.shares:
            own = self._labels[label].checklist
            strength = [
                sum(-CERTAIN if z is None else z for q, z, _, _ in answers if q.text in own)
                for answers in by_clause
            ] or [0.0]
            return Evidence(label, *parts[strength.index(max(strength))][:2])
        added, starts = self._added(label, case), [clause.start for clause in parts]
        owners = [max(bisect_right(starts, word.start) - 1, 0) for word in case.words]
        if self._labels[label].quote == "phrase":
            parts, (first, last) = case.words, _best_phrase(added, owners)
        else:
            first, last = _best_clauses(np.bincount(owners, added, len(parts)).tolist(), parts)
        return Evidence(label, parts[first].start, parts[last].end)

    def _added(self, label: str, case: Case) -> list[float]:
        """What each word adds to the log of the label's probability."""
        parts = [label]
        if label in self._aggregator.gated and PROPAGANDA in case.shares:
            parts.append(PROPAGANDA)
        # A change in log-odds moves the log of a probability by (1 - p) times as much.
        pulls = [sigmoid(-case.log_odds[part]) for part in parts]
        added: list[float] = (np.array(pulls) @ [case.shares[part] for part in parts]).tolist()
        return added


def _best_clauses(added: list[float], parts: list[Span]) -> tuple[int, int]:
    """The clause, or two neighbours, that add most beyond what their length would."""
    lengths = [len(clause.plain) for clause in parts]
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


def _best_phrase(added: list[float], clause_of: list[int]) -> tuple[int, int]:
    """The first and last of a few words, within one clause, that add most for their number."""
    totals = [0.0, *accumulate(added)]
    spans = [
        (first, first + size - 1)
        for size in _PHRASE_WORDS
        for first in range(len(added) - size + 1)
        if clause_of[first] == clause_of[first + size - 1]
    ] or [(0, len(added) - 1)]
    return max(spans, key=lambda s: (totals[s[1] + 1] - totals[s[0]]) / (s[1] + 1 - s[0]) ** 0.5)
