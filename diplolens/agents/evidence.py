"""The evidence finder: for each label, the clause or phrase that drove it."""

import math
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from diplolens.agents.agent import Case
from diplolens.calibration.ranking import direction
from diplolens.codebook.schema import PROPAGANDA, Label
from diplolens.posts.text import Span, clauses
from diplolens.screener.embedding import embed
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import sigmoid
from diplolens.signals.trace import Evidence, Outcome

NAME = "evidence"
_LONGEST_PAIR = 0.75
"""The share of a post that a quote of two clauses may take."""
_WEAKEST_PARTNER = 0.3
_PHRASE_WORDS = range(3, 9)
_SENTENCE_END = re.compile(r"(?:[!?…]|\w{3}\.)$")
"""A shorter word before a full stop is taken for an abbreviation."""


class EvidenceFinder:
    def __init__(self, aggregator: SignalAggregator) -> None:
        self._aggregator = aggregator
        self._labels = {label.id: label for label in aggregator.codebook.labels}

    def quoted(self, case: Case, outcome: Outcome) -> Outcome:
        if (verdict := outcome.verdict) is None or not verdict.labels:
            return outcome
        parts = clauses(case.post.text)
        matched = _closest([self._labels[x] for x in verdict.labels if x not in case.shares], parts)
        evidence = [matched.get(x) or self._quote(x, case, parts) for x in verdict.labels]
        return outcome._replace(verdict=replace(verdict, evidence=evidence))

    def _quote(self, label: str, case: Case, parts: list[Span]) -> Evidence:
        added, starts = self._added(label, case), [clause.start for clause in parts]
        owners = [max(bisect_right(starts, word.start) - 1, 0) for word in case.words]
        if self._labels[label].quote == "phrase":
            parts, (first, last) = case.words, _best_phrase(added, case.words, owners)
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


def _closest(labels: Sequence[Label], parts: list[Span]) -> dict[str, Evidence]:
    """For labels that no trained encoder read: the clause that is most like the description."""
    best = [0] * len(labels)
    if labels and len(parts) > 1:
        embedded = embed([clause.plain for clause in parts])
        best = [int((embedded @ direction(label)).argmax()) for label in labels]
    return {x.id: Evidence(x.id, *parts[n][:2]) for x, n in zip(labels, best, strict=True)}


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


def _best_phrase(
    added: list[float], words: Sequence[Span], clause_of: list[int]
) -> tuple[int, int]:
    """The first and last of a few words that add most for their number.

    A phrase stays within one clause and one sentence. A very short sentence is taken whole.
    """
    totals = [0.0, *accumulate(added)]

    def score(span: tuple[int, int]) -> float:
        first, last = span
        size = max(last + 1 - first, _PHRASE_WORDS[0])
        return (totals[last + 1] - totals[first]) / math.sqrt(size)

    breaks = [
        n
        for n in range(1, len(words))
        if clause_of[n] != clause_of[n - 1] or _SENTENCE_END.search(words[n - 1].plain)
    ]
    spans = [
        (first, first + size - 1)
        for start, end in pairwise([0, *breaks, len(words)])
        for size in {min(size, end - start) for size in _PHRASE_WORDS}
        for first in range(start, end - size + 1)
    ]
    return max(spans, key=score)
