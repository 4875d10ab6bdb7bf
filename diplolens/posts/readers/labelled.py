"""Reading labels: ours, in any output format, and the shared task's gold files."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain, count, islice
from typing import Any, NamedTuple

import orjson

from diplolens.codebook.schema import Codebook, folded
from diplolens.posts.post import Labels
from diplolens.posts.readers.label_batches import LABEL_FIELDS, Batch, batches, readable_batches
from diplolens.posts.readers.label_columns import Codes, LabelColumns
from diplolens.posts.readers.record import (
    TOO_DEEP,
    Layout,
    Record,
    as_flag,
    jsonable,
)
from diplolens.posts.readers.sources import Source, finished, name_of, raw_records

_CONTRADICTION = "it has a technique, but propaganda is false"
_USUAL = Layout()
_Labelled = tuple[Batch, list[Labels | None]]


class Labelled(NamedTuple):
    number: int
    id: str | None
    text: str | None
    language: str | None
    actor: str | None
    labels: Labels | None
    """None for a row that failed or was skipped, or that a reviewed gold has no review of."""
    probabilities: Mapping[str, float]
    reviewed: bool


class LabelReader:
    def __init__(self, codebook: Codebook) -> None:
        self._codebook, self._columns = codebook, LabelColumns(codebook)
        self._seen = defaultdict[tuple[str, ...], dict[bytes | str, Labels | None]](dict)
        self._actor_named = cache(lambda name: codebook.actor_named(name or ""))
        self._retired = tuple(map(folded, codebook.retired))
        narratives = {folded(narrative.id): narrative.id for narrative in codebook.narratives}
        self._ids = {
            "groups": {folded(n): g.id for g in codebook.groups for n in (g.id, *g.official)},
            "techniques": {
                folded(n): t.id for t in codebook.techniques for n in (t.id, t.name, *t.official)
            },
            "narratives": narratives,
            "leaning": narratives,
        }
        entries = codebook.groups, codebook.techniques, codebook.narratives, codebook.narratives
        self._exact = {f: {e.id for e in own} for f, own in zip(self._ids, entries, strict=True)}

    def read(self, source: Source, *, gold: bool = False) -> Iterator[Labelled]:
        """Of a reviewed run, the gold is what was reviewed, and the labels are the model's."""
        found, numbers = raw_records(source, _USUAL), count(1)
        if not gold:
            found = (_as_the_model_said(r) if _has_review(r) else r for r in found)
        for batch, labels in self._labelled(source, readable_batches(found, source)):
            reviews = [r.cells["review"] if _has_review(r) else None for r in batch.records]
            if gold and "review" in batch.columns:
                labels = [*map(self._as_reviewed, batch.records, labels)]
            ids, texts, languages, actors = batch.posts()
            chances = batch.probabilities(self._codebook.outputs)
            numbered = islice(numbers, len(labels)), ids, texts, languages
            fields = *numbered, map(self._actor_named, actors), labels, chances, map(bool, reviews)
            yield from map(Labelled._make, zip(*fields, strict=True))

    def labels(self, source: Source, found: Iterable[Record]) -> Iterator[Labels | None]:
        """Of each of a source's records, from lists of labels or from a column for each label."""
        each = self._labelled(source, batches(found, source))
        return chain.from_iterable(labels for _, labels in each)

    def _labelled(self, source: Source, found: Iterator[Batch]) -> Iterator[_Labelled]:
        for batch in found:
            if batch.has_lists or not self._columns.named(batch.columns):
                yield batch, self._listed(batch)
            else:
                # What an empty cell means depends on the rest of its column.
                yield from self._in_columns(source, [batch, *found])

    def _in_columns(self, source: Source, found: list[Batch]) -> Iterator[_Labelled]:
        rows = [finished(r, source, _USUAL) or r for batch in found for r in batch.records]
        codes = iter(self._columns.read(name_of(source), rows))
        for batch in found:
            each = zip(batch.records, self._listed(batch), codes, strict=False)
            yield batch, [self._with_codes(batch, *row) for row in each]

    def _with_codes(
        self, batch: Batch, record: Record, labels: Labels | None, codes: Codes
    ) -> Labels | None:
        if labels is None or batch.has_lists:
            return labels
        if labels.propaganda is False and any(map(codes.given.get, self._exact["techniques"])):
            raise batch.fault(record, _CONTRADICTION)
        return self._coded(dict.fromkeys(codes.implied, False) | codes.given, labels)

    def _coded(self, codes: Mapping[str, bool], labels: Labels) -> Labels:
        """`labels` with the codes for single labels added."""
        yes, uncoded = frozenset(label for label in codes if codes[label]), frozenset[str]()
        if (own := self._exact["narratives"]) & codes.keys():
            labels, uncoded = replace(labels, narratives=yes & own), frozenset(own - codes.keys())
        if (own := self._exact["techniques"]) <= codes.keys() and own:
            groups = frozenset(self._codebook.groups_of(list(yes)))
            if yes & own or not labels.propaganda:
                labels = replace(
                    labels, propaganda=bool(yes & own), techniques=yes & own, groups=groups
                )
        elif own & codes.keys():
            # Propaganda is not concluded from a 1, as it would then be known only where it is true.
            labels = replace(labels, techniques=yes & own, all_levels=False)
            uncoded |= own - codes.keys()
        return replace(labels, uncoded=uncoded)

    def _as_reviewed(self, record: Record, labels: Labels | None) -> Labels | None:
        """Those of the labels that are a person's. Only a run file says so of a partial review."""
        if not _has_review(record) or record.cells["review"] in ("accepted", "corrected"):
            return labels
        if labels is None or (uncoded := record.cells.get("uncoded")) is None:
            return None
        yes = (labels.techniques or frozenset()) | (labels.narratives or frozenset())
        codes = {x.id: x.id in yes for x in self._codebook.labels if x.id not in uncoded}
        return self._coded(codes, Labels(leaning=labels.leaning.difference(uncoded)))

    def _listed(self, batch: Batch) -> list[Labels | None]:
        """Many posts have the same cells, which are then read once."""
        seen, found = self._seen[tuple(batch.label_columns)], list[Labels | None]()
        for record, values in zip(batch.records, batch.label_cells(), strict=True):
            if record.error:
                raise batch.fault(record, record.error)
            if (key := _key(values)) not in seen:
                try:
                    cells = dict(zip(batch.label_columns, jsonable(values), strict=True))
                    seen[key] = self._of_cells(cells)
                except (ValueError, RecursionError) as error:
                    raise batch.fault(record, str(error) or TOO_DEEP) from None
            found.append(seen[key])
        return found

    def _of_cells(self, cells: Mapping[str, Any]) -> Labels | None:
        if cells.get("status") in ("failed", "skipped"):
            return None
        return self._labels(self._pyevall(cells["value"]) if "value" in cells else cells)

    def _pyevall(self, value: Any) -> dict[str, Any]:
        """PyEvALL's files have one field, whose content tells the level."""
        names = value if isinstance(value, list) else [value]
        if len(names) == 1 and as_flag(names[0]) is not None:
            return {"propaganda": names[0]} | (
                {"techniques": []} if isinstance(value, list) else {}
            )
        return {
            "techniques"
            if any(" - " in str(name) for name in names) or self._in_both(names)
            else "groups": names
        }

    def _in_both(self, names: list[Any]) -> bool:
        return all(folded(str(name)) in self._ids["techniques"] for name in names)

    def _labels(self, cells: Mapping[str, Any]) -> Labels:
        given = {
            f: next((cells[n] for n in names if n in cells), None)
            for f, names in LABEL_FIELDS.items()
        }
        if self._codebook.techniques and all(cell is None for cell in given.values()):
            given["techniques"] = cells.get("labels")  # As SemEval's files have it.
        groups, techniques, narratives, leaning = (self._set(f, given[f]) for f in self._ids)
        propaganda = as_flag(given["propaganda"])
        if propaganda is None and given["propaganda"] not in (None, ""):
            raise ValueError(f"propaganda is {given['propaganda']!r}, not true or false")
        if given["propaganda"] == "" and not techniques and not groups:
            groups = techniques = None
        if propaganda is False and (techniques or groups):
            raise ValueError(_CONTRADICTION)
        if propaganda and not techniques and not groups:
            # Either its only labels are retired, or the cells were left empty for "not known".
            retired = techniques is not None and bool(_names(given["techniques"]))
            propaganda, techniques, groups = (
                (False, techniques, None) if retired else (True, None, None)
            )
        if techniques or (techniques is not None and not groups):
            groups = frozenset(self._codebook.groups_of(list(techniques)))
            propaganda = bool(techniques)
        elif groups is not None:
            propaganda, techniques = bool(groups), None if groups else groups
        all_levels = as_flag(cells.get("all_levels")) is not False
        return Labels(
            propaganda, techniques, narratives, leaning or frozenset(), all_levels, groups
        )

    def _set(self, field: str, cell: Any) -> frozenset[str] | None:
        if cell is None:
            return None
        found = set()
        for name in _names(cell):
            if name in self._exact[field]:
                found.add(name)
            elif (key := folded(name)) in self._ids[field]:
                found.add(self._ids[field][key])
            elif key != "false" and not key.startswith(self._retired):
                raise ValueError(f"{name!r} is none of the codebook's {field}")
        return frozenset(found)


def _key(cells: tuple[Any, ...]) -> bytes | str:
    try:
        return orjson.dumps(cells)
    except TypeError:  # A cell that is not of JSON's types, or has half an emoji.
        return repr(cells)


def _has_review(record: Record) -> bool:
    """Whether it is a labelled row of a run that has reviews."""
    return "review" in record.cells and record.cells.get("model_techniques") is not None


def _as_the_model_said(record: Record) -> Record:
    cells = {field: jsonable(record.cells.get(f"model_{field}")) for field in LABEL_FIELDS}
    if jsonable(record.cells.get("propaganda")) not in (None, ""):
        same = cells["techniques"] == jsonable(record.cells.get("techniques"))
        cells["propaganda"] = record.cells["propaganda"] if same else bool(cells["techniques"])
    return record._replace(cells={**record.cells, **cells})


def _names(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return [item if isinstance(item, str) else json.dumps(item) for item in cell]
    names = (name.strip(" []'\"") for name in re.split("[|;,]", str(cell)))
    return [name for name in names if name]
