"""Reading labels: ours, in any output format, and the shared task's gold files."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import tee
from typing import Any, NamedTuple

from diplolens.codebook.schema import Codebook, folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import Labels
from diplolens.posts.readers.columns import fields_of
from diplolens.posts.readers.label_columns import LabelColumns
from diplolens.posts.readers.record import Cell, Layout, Record, as_flag, as_text
from diplolens.posts.readers.sources import Source, name_of, records

_FIELDS = {
    "propaganda": ("propaganda", "label_task1"),
    "groups": ("groups", "label_task2"),
    "techniques": ("techniques", "label_task3"),
    "narratives": ("narratives",),
    "leaning": ("leaning",),
}
_LISTS = {*_FIELDS["techniques"], *_FIELDS["narratives"]}
_CONTRADICTION = "it has a technique, but propaganda is false"
_USUAL, _NAMED_TEXT = Layout(), Layout(text_column="text")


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
        self._chance_columns = {f"p_{label}": label for label in codebook.outputs}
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
        found = records(source, Layout())
        found, again = tee(
            r if gold or not _has_review(r) else _as_the_model_said(r) for r in found
        )
        each = zip(found, self.labels(source, again), strict=True)
        for number, (record, labels) in enumerate(each, 1):
            review = record.cells["review"] if _has_review(record) else None
            if gold and _has_review(record) and review not in ("accepted", "corrected"):
                labels = self._partly_reviewed(labels, record.cells.get("uncoded"))
            fields = _fields(record)
            id_, text, language, actor = (
                (as_text(fields[field][1]) or None) if field in fields else None
                for field in ("id", "text", "language", "actor")
            )
            chances = record.cells.get("probabilities") or {
                label: cell
                for name, cell in record.cells.items()
                if (label := self._chance_columns.get(name))
            }
            known = {label: float(p) for label, p in chances.items() if p not in (None, "")}
            actor = self._codebook.actor_named(actor or "")
            yield Labelled(number, id_, text, language, actor, labels, known, bool(review))

    def labels(self, source: Source, found: Iterable[Record]) -> Iterator[Labels | None]:
        """Of each of a source's records, from lists of labels or from a column for each label."""
        found = iter(found)
        for record in found:
            if not self._columns.named(tuple(record.cells)) or _has_lists(record):
                yield self._listed(source, record)
            else:
                # What an empty cell means depends on the rest of its column.
                yield from self._in_columns(source, [record, *found])

    def _in_columns(self, source: Source, rows: list[Record]) -> Iterator[Labels | None]:
        for row, codes in zip(rows, self._columns.read(name_of(source), rows), strict=True):
            labels = self._listed(source, row)
            if labels and not _has_lists(row):
                if labels.propaganda is False and any(
                    map(codes.given.get, self._exact["techniques"])
                ):
                    raise DiplolensError(f"{name_of(source)}, {row.where}: {_CONTRADICTION}.")
                labels = self._coded(dict.fromkeys(codes.implied, False) | codes.given, labels)
            yield labels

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

    def _partly_reviewed(self, labels: Labels | None, uncoded: list[str] | None) -> Labels | None:
        """Only a run file says which labels of a partial review are a person's."""
        if labels is None or uncoded is None:
            return None
        yes = (labels.techniques or frozenset()) | (labels.narratives or frozenset())
        codes = {x.id: x.id in yes for x in self._codebook.labels if x.id not in uncoded}
        return self._coded(codes, Labels(leaning=labels.leaning.difference(uncoded)))

    def _listed(self, source: Source, record: Record) -> Labels | None:
        try:
            if record.error:
                raise ValueError(record.error)
            if record.cells.get("status") in ("failed", "skipped"):
                return None
            cells = {name.strip().casefold(): cell for name, cell in record.cells.items()}
            return self._labels(
                self._pyevall(cells["value"]) if {"value", "test_case"} <= cells.keys() else cells
            )
        except ValueError as error:
            raise DiplolensError(f"{name_of(source)}, {record.where}: {error}.") from None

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
            f: next((cells[n] for n in names if n in cells), None) for f, names in _FIELDS.items()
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


def _has_lists(record: Record) -> bool:
    return any(name.strip().casefold() in _LISTS for name in record.cells)


def _has_review(record: Record) -> bool:
    """Whether it is a labelled row of a run that has reviews."""
    return record.cells.get("model_techniques") is not None and "review" in record.cells


def _fields(record: Record) -> dict[str, Cell]:
    """The fields as `label` finds them. Where several columns could be the text, it is `text`."""
    try:
        return fields_of(record, _USUAL)
    except DiplolensError:
        return fields_of(record, _NAMED_TEXT)


def _as_the_model_said(record: Record) -> Record:
    cells = {field: record.cells.get(f"model_{field}") for field in _FIELDS}
    if record.cells.get("propaganda") not in (None, ""):
        same = cells["techniques"] == record.cells.get("techniques")
        cells["propaganda"] = record.cells["propaganda"] if same else bool(cells["techniques"])
    return record._replace(cells={**record.cells, **cells})


def _names(cell: Any) -> list[str]:
    if isinstance(cell, list):
        return [item if isinstance(item, str) else json.dumps(item) for item in cell]
    names = (name.strip(" []'\"") for name in re.split("[|;,]", str(cell)))
    return [name for name in names if name]
