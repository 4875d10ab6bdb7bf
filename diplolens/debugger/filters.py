"""Choosing which of a run's rows are listed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.evaluation.pairing import pair_up, read_labels
from diplolens.posts.post import Labels
from diplolens.posts.text import plain
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.database import reading
from diplolens.runs.store.embeddings import RunEmbeddings

if TYPE_CHECKING:
    from diplolens.runs.similar import SimilarityIndex

NO_ACTOR = "no actor"
UNCERTAIN = 1 / 3
_SIMILAR_POSTS = 100
_ACCENTS = re.compile("[\u0300-\u036f]")


def searchable(text: str) -> str:
    folded = text.casefold()
    return folded if folded.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFD", folded))


@dataclass(frozen=True)
class Likeness:
    """A post's id, and the rank of each row that is like it, by position."""

    id: str
    ranks: Mapping[int, int]


@dataclass(frozen=True)
class Filter:
    like: Likeness | None = None
    words: str = ""
    actor: str | None = None
    label: str | None = None
    uncertain: bool = False
    failed: bool = False
    disagrees: bool = False

    def __str__(self) -> str:
        parts = [f"like {self.like.id}" if self.like else None]
        parts += [self.words and f"“{self.words}”", self.actor, self.label]
        parts += ["uncertain" * self.uncertain, "failed" * self.failed]
        return ", ".join(filter(None, [*parts, "differs from gold" * self.disagrees]))


class Gold:
    def __init__(self, path: Path, run: Path, codebook: Codebook) -> None:
        self._run, self._codebook = run, codebook
        self._gold = read_labels(path, codebook, gold=True)
        self._techniques = frozenset(technique.id for technique in codebook.techniques)
        self.whose = self._gold.whose
        self.pair()

    def pair(self) -> None:
        """Pair the gold with the run's rows as they are now, as `evaluate` does."""
        self._by_position: dict[int, Labels] = {}
        pairs = pair_up(read_labels(self._run, self._codebook), self._gold)
        self._by_position = {p.predicted.number: p.gold for p in pairs if p.predicted}

    def of(self, entry: Entry) -> Labels | None:
        return self._by_position.get(entry.position)

    def differences(self, entry: Entry) -> list[str]:
        """Where the model's verdict departs from what the gold knows. A leaning allows either."""
        if entry.status != "ok" or (gold := self.of(entry)) is None:
            return []
        said, true = set[str](), set[str]()
        if gold.techniques is not None:
            said, true = {*entry.model.yes & self._techniques}, {*gold.techniques}
        elif gold.propaganda is not None:
            said, true = (
                {PROPAGANDA} if own else set() for own in (entry.propaganda, gold.propaganda)
            )
        if gold.narratives is not None:
            said |= entry.model.yes - self._techniques - gold.leaning
            true |= gold.narratives
        differing = sorted((said ^ true) - gold.uncoded)
        return [f"{x} is {'missing' if x in true else 'extra'}" for x in differing]


class Finder:
    """What is slow to work out is kept for each row as it is loaded, so that filters are quick."""

    def __init__(self, catalogue: Catalogue, gold: Gold | None) -> None:
        self.catalogue, self.gold = catalogue, gold
        self._words: dict[int, str] = {}
        self._disagreeing: set[int] = set()
        self._index: SimilarityIndex | None = None

    def index(self, entries: Iterable[Entry]) -> None:
        for e in entries:
            self._words[e.position] = searchable(f"{e.id} {e.account or ''} {e.text}")
            if self.gold and self.gold.differences(e):
                self._disagreeing.add(e.position)

    def like(self, entry: Entry, threads: int) -> Likeness:
        """Takes seconds, so it is called from another thread, with a connection of its own."""
        from diplolens.runs.similar import SimilarityIndex

        texts = {e.position: plain(e.text) for e in self.catalogue.entries}
        if self._index is None:
            assert self.catalogue.run.path is not None
            with reading(self.catalogue.run.path) as database:
                self._index = SimilarityIndex(texts.values(), RunEmbeddings(database), threads)
        nearest = self._index.nearest(texts[entry.position], _SIMILAR_POSTS)
        order = {text: rank for rank, text in enumerate(nearest, 1)}
        ranks = {position: order[text] for position, text in texts.items() if text in order}
        return Likeness(entry.id, ranks | {entry.position: 0})

    def find(self, wanted: Filter, among: list[Entry] | None = None) -> list[Entry]:
        found = self.catalogue.entries if among is None else among
        if like := wanted.like:
            alike = (e for e in found if e.position in like.ranks)
            found = sorted(alike, key=lambda e: like.ranks[e.position])
        if wanted.failed:
            found = [e for e in found if e.failed]
        if wanted.disagrees:
            found = [e for e in found if e.position in self._disagreeing]
        if wanted.actor:
            actor = None if wanted.actor == NO_ACTOR else wanted.actor
            found = [e for e in found if e.actor == actor and e.status == "ok"]
        if wanted.label == PROPAGANDA:
            found = [e for e in found if e.propaganda]
        elif label := wanted.label:
            final, reviews = self.catalogue.final, self.catalogue.run.reviews
            found = [
                e for e in found if label in (final(e)[0] if e.post in reviews else e.model).yes
            ]
        for word in searchable(wanted.words).split():
            found = [e for e in found if word in self._words[e.position]]
        return least_certain(found, UNCERTAIN) if wanted.uncertain else list(found)


def least_certain(entries: Iterable[Entry], floor: float = 0.0) -> list[Entry]:
    doubtful = (e for e in entries if e.uncertainty >= floor and e.status == "ok")
    return sorted(doubtful, key=lambda entry: -entry.uncertainty)
