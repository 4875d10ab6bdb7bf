"""A run as the page's scripts take it: a compact record of every labelled row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from typing import Any

from diplolens.codebook.schema import PROPAGANDA, Label, folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import handle, spelt
from diplolens.report.columns import OURS, Columns, as_groups, as_weights
from diplolens.report.dates import day_number, moments
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.run import Run
from diplolens.runs.store.sampling import CodedRow, coded_sample

NO_ACTOR = "No actor"
_ANY = Label(id=PROPAGANDA, name="Any technique", description="Uses at least one technique.")


class Dataset:
    """A row's number is its place in `entries`."""

    def __init__(self, run: Run, day_first: bool | None = None) -> None:
        self.run, self.catalogue, self._day_first = run, Catalogue.whole(run), day_first
        self.entries = [entry for entry in self.catalogue.entries if entry.status == "ok"]
        if not self.entries:
            raise DiplolensError("The run has no labelled post to report on.")
        self.name = run.path.stem if run.path else "run"
        self.numbers = {entry.position: n for n, entry in enumerate(self.entries)}
        self.columns = Columns(run, len(self.entries))

    @cached_property
    def times(self) -> list[datetime | None]:
        found = moments((entry.time for entry in self.entries), self._day_first)
        return [found[entry.time] for entry in self.entries]

    @cached_property
    def accounts(self) -> list[str | None]:
        """Each row's account, always spelt in the same way."""
        return _one_spelling((e.account and spelt(e.account) for e in self.entries), handle)

    @cached_property
    def sample(self) -> list[CodedRow]:
        return coded_sample(self.run, self.catalogue)

    def packed(
        self, groups: Sequence[str], weights: Sequence[str], *, dated: bool = True
    ) -> dict[str, Any]:
        """What `unpack` in selection.js takes, with these of the user's columns."""
        groups = [name for name in groups if name not in OURS]
        cells, sets = self.columns.read([*groups, *weights]), _numbering()
        languages = [entry.language for entry in self.entries]
        groupings = {"actor": self._actors(), "account": self.accounts, "language": languages}
        groupings |= {name: as_groups(cells[name]) for name in groups}
        labels = [self._labels_of(entry) for entry in self.entries]
        rows = {
            "day": [*map(day_number, self.times)] if dated else [None] * len(self.entries),
            "guessed": [int(entry.guessed) for entry in self.entries],
            "repost": [int(entry.repost) for entry in self.entries],
            "model": [sets[model] for model, _ in labels],
            "final": [sets[final] for _, final in labels],
        }
        return {
            "name": self.name,
            "labels": self.labels,
            "actors": [actor.name for actor in self.run.codebook.actors],
            "no_actor": NO_ACTOR,
            "rows": rows,
            "sets": [sorted(own) for own in sets],
            "groupings": [_grouping(name, values) for name, values in groupings.items()],
            "weights": [(name, as_weights(name, cells[name], self.ids)) for name in weights],
            "sample": [
                (self.numbers[row.position], sorted(row.yes), sorted(row.probabilities.items()))
                for row in self.sample
                if row.blind
            ],
        }

    @property
    def ids(self) -> list[str]:
        return [entry.id for entry in self.entries]

    def offered(self) -> dict[str, Any]:
        """`packed`, with every column of the user's that can serve as a group or a weight."""
        groups, candidates = self.columns.offered()
        weights = []
        for name, cells in self.columns.read(candidates).items():
            with suppress(DiplolensError):
                weights.append((name, as_weights(name, cells, self.ids)))
        return self.packed(groups, ()) | {"weights": weights}

    @cached_property
    def labels(self) -> list[dict[str, Any]]:
        """Those that the run judged."""
        codebook, recall = self.run.codebook, self.run.settings.get("recall") or {}
        judged = {label for own in {entry.applying for entry in self.entries} for label in own}
        described = [
            (_ANY, "propaganda", None),
            *((technique, "technique", None) for technique in codebook.techniques),
            *((n, "narrative", codebook.name_of(n.actor)) for n in codebook.narratives),
        ]
        return [
            label.model_dump(include={"id", "name", "description"})
            | {"family": family, "actor": actor, "recall": recall.get(label.id)}
            for label, family, actor in described
            if label.id in judged
        ]

    def _labels_of(self, entry: Entry) -> tuple[frozenset[str], frozenset[str]]:
        """The model's labels and those after any review, each with propaganda among them."""
        model, final = entry.model.yes, self.catalogue.final(entry)[0].yes
        techniques = self.run.codebook.techniques
        flagged = entry.propaganda if final == model else any(t.id in final for t in techniques)
        return (
            model | {PROPAGANDA} if entry.propaganda else model,
            final | {PROPAGANDA} if flagged else final,
        )

    def _actors(self) -> list[str | None]:
        """An actor outside the codebook has the name that the user gave."""
        names = {actor.id: actor.name for actor in self.run.codebook.actors}
        given = (names.get(e.actor or "") or e.actor_name or NO_ACTOR for e in self.entries)
        return _one_spelling(given, folded)


def _numbering() -> dict[Any, int]:
    return defaultdict[Hashable, int](count().__next__)


def _one_spelling(names: Iterable[str | None], key: Callable[[str], str]) -> list[str | None]:
    """Names with the same key all get the first one's spelling."""
    given, first = list(names), dict[str, str]()
    spelling = {name: first.setdefault(key(name), name) for name in dict.fromkeys(given) if name}
    return [spelling.get(name or "") for name in given]


def _grouping(name: str, values: Iterable[str | None]) -> Mapping[str, Any]:
    numbers = _numbering()
    codes = [None if value is None else numbers[value] for value in values]
    return {"name": name, "values": list(numbers), "codes": codes}
