"""Labelled records in batches that share their columns, so that they are read by the column."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from diplolens.errors import DiplolensError
from diplolens.posts.readers import platforms
from diplolens.posts.readers.columns import fields_of, plain_id, plain_text
from diplolens.posts.readers.record import Cell, Layout, Record, as_text, jsonable
from diplolens.posts.readers.sources import Source, finished, name_of

LABEL_FIELDS = {
    "propaganda": ("propaganda", "label_task1"),
    "groups": ("groups", "label_task2"),
    "techniques": ("techniques", "label_task3"),
    "narratives": ("narratives",),
    "leaning": ("leaning",),
}
"""The names that each may have."""
_LISTS = {*LABEL_FIELDS["techniques"], *LABEL_FIELDS["narratives"]}
_READ = {
    "status",
    "labels",
    "all_levels",
    *(name for names in LABEL_FIELDS.values() for name in names),
}
_PYEVALL = {"value", "test_case"}
_POST_FIELDS = ("id", "text", "language", "actor")
_USUAL, _NAMED_TEXT = Layout(), Layout(text_column="text")
_BATCH_SIZE = 200


class _PostColumns(NamedTuple):
    names: list[str | None]
    """Of each of `_POST_FIELDS`."""
    is_export: bool
    """Then the text is plain already, and no field is looked for in a nested object."""


class Batch:
    def __init__(self, columns: tuple[str, ...], records: list[Record], source: Source) -> None:
        self.columns, self.records, self._source = columns, records, source
        self._cells = [record.cells for record in records]
        self.label_columns = _label_columns(columns)
        self.has_lists = not _LISTS.isdisjoint(self.label_columns)

    def label_cells(self) -> Iterator[tuple[Any, ...]]:
        """Each record's cells in `label_columns`."""
        columns = [*map(self._column, self.label_columns.values())]
        return zip(*columns, strict=True) if columns else repeat((), len(self.records))

    def posts(self) -> list[Sequence[str | None]]:
        """The ids, the texts, the languages and the actors, as `label` finds them."""
        each = [_fields(record) for record in self.records]
        return [_texts([f[x][1] if x in f else None for f in each]) for x in _POST_FIELDS]

    def probabilities(self, labels: Sequence[str]) -> Sequence[Mapping[str, float]]:
        """From one cell that has them all, or from a column for each label."""
        cells = self._column("probabilities")
        if _types(cells) == {dict} and _types(chain.from_iterable(map(dict.values, cells))) == {
            float
        }:
            return cells
        columns = [(label, f"p_{label}") for label in labels if f"p_{label}" in self.columns]
        found = []
        for record, cell in zip(self.records, cells, strict=True):
            try:
                given = jsonable(cell) or {label: record.cells[name] for label, name in columns}
                found.append({x: float(p) for x, p in given.items() if p is not None and p != ""})
            except ValueError, TypeError, AttributeError, RecursionError:
                raise self.fault(record, "a probability is not a number") from None
        return found

    def fault(self, record: Record, cause: str) -> DiplolensError:
        return DiplolensError(f"{name_of(self._source)}, {record.where}: {cause}.")

    def _column(self, name: str | None) -> list[Any]:
        if name not in self.columns:
            return [None] * len(self._cells)
        return [*map(itemgetter(name), self._cells)]


class _RawBatch(Batch):
    """Of records as their source has them. Only the few cells that are read are converted."""

    def __init__(
        self, columns: tuple[str, ...], records: list[Record], source: Source, found: _PostColumns
    ) -> None:
        super().__init__(columns, records, source)
        self._found = found

    def may_nest_fields(self) -> bool:
        others = () if self._found.is_export else {*self.columns} - {"probabilities"}
        return dict in _types(chain.from_iterable(map(self._column, others)))

    def posts(self) -> list[Sequence[str | None]]:
        ids, texts, languages, actors = (_texts(self._column(name)) for name in self._found.names)
        texts = texts if self._found.is_export else [*map(plain_text, texts)]
        return [[*map(plain_id, ids)], texts, languages, actors]


def batches(records: Iterable[Record], source: Source) -> Iterator[Batch]:
    return (Batch(columns, some, source) for columns, some in _grouped(records))


def readable_batches(raw: Iterable[Record], source: Source) -> Iterator[Batch]:
    """From raw records, which are finished only where that is needed."""
    for columns, some in _grouped(raw):
        found = _post_columns(columns)
        if found and not (batch := _RawBatch(columns, some, source, found)).may_nest_fields():
            yield batch
        else:
            yield from batches(filter(None, (finished(r, source, _USUAL) for r in some)), source)


def _grouped(records: Iterable[Record]) -> Iterator[tuple[tuple[str, ...], list[Record]]]:
    for columns, group in groupby(records, lambda record: tuple(record.cells)):
        while some := list(islice(group, _BATCH_SIZE)):
            yield columns, some


@lru_cache(maxsize=256)
def _post_columns(columns: tuple[str, ...]) -> _PostColumns | None:
    """None unless the names alone say where the fields are."""
    if not platforms.goes_by_names(columns):
        return None
    empty = platforms.read(Record("", dict.fromkeys(columns)), _USUAL, keep_columns=True)
    assert empty is not None
    fields = _fields(empty)
    names = [fields[field][0] if field in fields else None for field in _POST_FIELDS]
    return _PostColumns(names, bool(empty.export))


@lru_cache(maxsize=256)
def _label_columns(columns: tuple[str, ...]) -> dict[str, str]:
    """Those that bear on the labels, by their names in lower case."""
    plain = {column.strip().casefold(): column for column in columns}
    read = {"status", "value"} if plain.keys() >= _PYEVALL else _READ
    return {name: column for name, column in plain.items() if name in read}


def _fields(record: Record) -> dict[str, Cell]:
    """Where several columns could be the text, it is `text`."""
    try:
        return fields_of(record, _USUAL)
    except DiplolensError:
        return fields_of(record, _NAMED_TEXT)


def _texts(cells: list[Any]) -> list[str | None]:
    return [
        (cell if type(cell) is str and cell.isascii() else as_text(jsonable(cell))) or None
        for cell in cells
    ]


def _types(values: Iterable[Any]) -> set[type]:
    return {*map(type, values)}
