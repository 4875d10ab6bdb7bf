"""The coded probability sample: the rows whose human labels may correct the model's shares.

A sample is the start of a random order, as far as it has been coded blind. Rows that were picked
in any other way never count, and nor does a code that was given with the model's labels in sight.
"""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.runs.store.catalogue import Catalogue, Entry, random_number
from diplolens.runs.store.orders import Order, inclusion_scale, stored_orders
from diplolens.runs.store.reviews import Code, combine
from diplolens.runs.store.run import Run

_log = logging.getLogger(__name__)
_MOST_MISSING = 0.1
"""The share of a sample that coders may skip, and of a run that may be newer than its sample."""


class CodedRow(NamedTuple):
    position: int
    yes: frozenset[str]
    """The final human labels, among `coded`."""
    coded: frozenset[str]
    """The labels that this row is in the sample for. Propaganda is one if every technique is."""
    probability: float
    """The row's chance of being in the sample."""
    blind: bool
    """False for a row of a random sample that was reviewed only with the model's labels in sight,
    as 0.2.0 did. Such rows are to be counted and mentioned. They must not correct an estimate."""
    probabilities: Mapping[str, float]
    """The chance for each coded label. It differs from `probability` only if coders left some
    labels out of some rows, and is then the right one to weigh by."""
    unsettled: frozenset[str] = frozenset()
    """The labels on which the coders are tied. Dropping these hard cases would bias the sample,
    so one of the coders, picked at random, decides."""


class _Labels(NamedTuple):
    yes: frozenset[str]
    coded: frozenset[str]
    unsettled: frozenset[str]


def coded_sample(run: Run, catalogue: Catalogue | None = None) -> list[CodedRow]:
    """The sample's rows, by position. Give the run's whole catalogue if it is at hand."""
    if not run.reviews:
        return []
    catalogue = catalogue or Catalogue.whole(run)
    shuffled, blind = catalogue.shuffled(), {}
    for post, codes in run.reviews.codes.items():
        if any(code.kind == "blind" for code in codes):
            blind[post] = _final([c for c in codes if c.kind != "assisted"], run.codebook)
    orders = [Order(0, {e.position: 1.0 for e in shuffled}), *stored_orders(catalogue)]
    rows = {row.position: row for row in _assisted(catalogue, shuffled)}
    rows |= {row.position: row for row in _Sampler(catalogue, orders, blind).rows()}
    return [rows[position] for position in sorted(rows)]


def _final(codes: Sequence[Code], codebook: Codebook) -> _Labels:
    review = combine(codes)
    coded = frozenset[str]().union(*(code.judged for code in codes))
    yes, tied = set(review.marks.yes), coded - review.judged
    # With tied votes, the draw of one coder is the toss of a coin.
    if random_number(codes[0].post, copy=0) < 0.5:
        yes |= tied
    if (techniques := {t.id for t in codebook.techniques}) and techniques <= coded:
        coded |= {PROPAGANDA}
        yes |= {PROPAGANDA} if yes & techniques else set()
    return _Labels(frozenset(yes), coded, tied)


def _assisted(catalogue: Catalogue, shuffled: Sequence[Entry]) -> Iterator[CodedRow]:
    codes = catalogue.run.reviews.codes
    entries = list(
        takewhile(lambda e: any(c.kind == "assisted" for c in codes.get(e.post, ())), shuffled)
    )
    for entry in entries:
        yes, coded, tied = _final(codes[entry.post], catalogue.run.codebook)
        chance = len(entries) / len(shuffled)
        chances = dict.fromkeys(coded, chance)
        yield CodedRow(entry.position, yes, coded, chance, False, chances, tied)


class _Start(NamedTuple):
    """The coded start of one order."""

    order: Order
    members: list[int]
    scale: float
    response: float
    """The share of its rows that were not skipped."""

    def chance(self, position: int) -> float:
        return min(1.0, self.scale * self.order.weights.get(position, 0.0)) * self.response


class _Sampler:
    def __init__(
        self, catalogue: Catalogue, orders: Sequence[Order], blind: Mapping[int, _Labels]
    ) -> None:
        self._entries, self._orders, self._blind = catalogue.entries, orders, blind
        self._counts = [Counter(order.weights.values()) for order in orders]

    def rows(self) -> Iterator[CodedRow]:
        heads = [self._head(order) for order in self._orders]
        if not self._stand_for_the_run(heads):
            return
        overall = self._chances(heads, None)
        labels = {label for p in overall for label in self._entries[p - 1].applying}
        by_label = {label: self._chances(heads, label) for label in sorted(labels)}
        for position, chance in overall.items():
            chances = {x: found[position] for x, found in by_label.items() if position in found}
            coded, own = frozenset(chances), self._blind[self._entries[position - 1].post]
            if coded:
                yes, tied = own.yes & coded, own.unsettled & coded
                yield CodedRow(position, yes, coded, chance, True, chances, tied)

    def _stand_for_the_run(self, heads: Sequence[list[Entry]]) -> bool:
        """A sheet says nothing of the rows that were labelled after it was drawn."""
        least = max(map(len, heads)) / 4
        orders = (o for o, head in zip(self._orders, heads, strict=True) if len(head) >= least)
        rows = len(self._orders[0].weights)
        newer = rows - len({position for order in orders for position in order.weights})
        if newer > _MOST_MISSING * rows:
            _log.warning(
                "%d of the run's %d posts were labelled after its sample was drawn, so the shares "
                "are not corrected. Draw the sheet again with its seed, and code the new posts.",
                *(newer, rows),
            )
        return newer <= _MOST_MISSING * rows

    def _head(self, order: Order) -> list[Entry]:
        entries = [self._entries[position - 1] for position in order.weights]
        return entries[: _coded_length(entry.post in self._blind for entry in entries)]

    def _chances(self, heads: Sequence[list[Entry]], label: str | None) -> dict[int, float]:
        """The inclusion probability of each row that is in the sample for a label, or for any."""
        starts = [start for n, head in enumerate(heads) if (start := self._start(n, head, label))]
        members = {position for start in starts for position in start.members}
        return {position: _in_any(starts, position) for position in members}

    def _start(self, n: int, head: list[Entry], label: str | None) -> _Start | None:
        asked = [(rank, e) for rank, e in enumerate(head) if not label or label in e.applying]
        coded = [
            e.post in self._blind and (not label or label in self._blind[e.post].coded)
            for _, e in asked
        ]
        if not (length := _coded_length(coded)):
            return None
        size = asked[length][0] if length < len(asked) else len(head)
        members = [e.position for (_, e), own in zip(asked[:length], coded, strict=False) if own]
        scale = inclusion_scale(self._counts[n], size)
        return _Start(self._orders[n], members, scale, len(members) / length)


def _coded_length(coded: Iterable[bool]) -> int:
    """The length of the longest start that ends with a coded row and has few skipped ones."""
    length = skipped = 0
    for count, is_coded in enumerate(coded, 1):
        skipped += not is_coded
        if is_coded and skipped <= _MOST_MISSING * count:
            length = count
    return length


def _in_any(starts: Iterable[_Start], position: int) -> float:
    """Samples of one seed are nested, and those of different seeds are independent."""
    by_seed = defaultdict[int, float](float)
    for start in starts:
        by_seed[start.order.seed] = max(by_seed[start.order.seed], start.chance(position))
    return 1 - math.prod(1 - chance for chance in by_seed.values())
