"""Reading the exports that platforms.yaml describes. That file explains the parts of an entry."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from diplolens.codebook.schema import folded
from diplolens.posts.readers.markup import DECODERS, starts_as_repost
from diplolens.posts.readers.paths import DottedPath, locate
from diplolens.posts.readers.record import (
    MOST_COLUMNS,
    TOO_DEEP,
    TOO_WIDE,
    Cell,
    Export,
    Layout,
    Record,
    as_flag,
    as_text,
    is_blank,
    jsonable,
)

Cells = Mapping[str, Any]
_KINDS = ("repost", "quote", "reply")
_COMPACT_COLUMNS = {
    "id": "id",
    "text": "text",
    "account": "author",
    "time": "created_at",
    "language": "lang",
    "kind": "post_type",
    "link": "url",
}
_COUNTS = ("repost_count", "like_count")
"""Kept so that a comparison can be weighted by them."""
_USERS_COLUMNS = ("actor", "propaganda", "techniques", "narratives", "leaning")
"""No platform has these, so they were added to an export, and are kept."""
_MISSING = object()


@dataclass(frozen=True)
class Platform:
    """One entry of platforms.yaml."""

    name: str
    when: list[str]
    within: list[str] = field(default_factory=lambda: [""])
    fields: dict[str, str] = field(default_factory=dict)
    marks: dict[str, str] = field(default_factory=dict)
    formats: dict[str, list[str]] = field(default_factory=dict)
    decode: list[str] = field(default_factory=list)
    id_prefix: str = ""
    ignore: list[str] = field(default_factory=list)
    compact: bool = False


@cache
def platforms() -> list[Platform]:
    entries = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
    return [Platform(**entry) for entry in entries]


@cache
def column_names() -> frozenset[str]:
    """The folded names by which the header of a platform's table can be told from a title."""
    groups = (group for platform in platforms() if not platform.compact for group in platform.when)
    return frozenset(folded(path) for group in groups for path, _ in _paths(group))


@cache
def _paths(listed: str) -> list[tuple[str, frozenset[str]]]:
    """Each path that `a.b|c, d=x|y` stands for, with the values that it must have, if any."""
    paths = []
    for item in listed.split(","):
        path, _, values = item.strip().partition("=")
        wanted = frozenset(values.casefold().split("|") if values else ())
        choices = product(*(key.split("|") for key in path.split(".")))
        paths += [(".".join(keys), wanted) for keys in choices]
    return paths


def read(record: Record, layout: Layout, *, keep_columns: bool) -> Record | None:
    """The record in JSON's types, with what its platform's entry finds. None if it is no post.

    Each dotted path that an option names becomes a column.
    """
    try:
        return _read(record, layout, keep_columns)
    except RecursionError:
        return Record(record.where, {}, TOO_DEEP)


def _read(record: Record, layout: Layout, keep_columns: bool) -> Record | None:
    cells, export = record.cells, None
    if len(columns := tuple(cells)) > MOST_COLUMNS:
        return Record(record.where, {}, TOO_WIDE)
    for reader in _readers(columns):
        if reader.matches(cells):
            if reader.mark(cells, "skip"):
                return None
            cells, export = reader.read(cells, keep_columns)
            break
    if layout.chosen or layout.context_columns:
        for name, path in _option_paths(columns, layout).items():
            if name not in cells and (value := path.get(record.cells, _MISSING)) is not _MISSING:
                cells = {**cells, name: value}
    return Record(record.where, jsonable(cells), record.error, export)


def goes_by_names(columns: Sequence[str]) -> bool:
    """Whether `read` finds the same fields in all records with these columns, and changes none."""
    if len(columns) > MOST_COLUMNS or not all(isinstance(column, str) for column in columns):
        return False
    return all(reader.only_names_columns for reader in _readers(columns)[:1])


@lru_cache(maxsize=256)
def _option_paths(columns: Sequence[str], layout: Layout) -> dict[str, DottedPath]:
    """The paths that options name, except those that only respell a column's name."""
    located = {n: locate(n, columns) for n in (*layout.chosen.values(), *layout.context_columns)}
    return {n: path for n, path in located.items() if path and (path.keys or path.column == n)}


@lru_cache(maxsize=1024)
def _readers(columns: Sequence[str]) -> list[_Reader]:
    """A reader for each entry that a record with these columns could match, in order."""
    return [
        _Reader(platform, columns, within)
        for platform in platforms()
        for within in platform.within
        if all(_located(group, platform, columns, within) for group in platform.when)
    ]


def _located(
    listed: str, platform: Platform, columns: Sequence[str], within: str
) -> dict[DottedPath, frozenset[str]]:
    """Those of the listed paths that start with one of the columns, and their wanted values."""
    return {
        found: wanted
        for path, wanted in _paths(listed)
        if (found := locate(f"{within}.{path}".lstrip("."), columns, exact=platform.compact))
    }


class _Reader:
    """A platform's entry, with its paths located among the columns of some records."""

    def __init__(self, platform: Platform, columns: Sequence[str], within: str) -> None:
        def located(listed: str) -> dict[DottedPath, frozenset[str]]:
            return _located(listed, platform, columns, within)

        self._platform = platform
        self._when = [located(group) for group in platform.when]
        self._marks = {name: located(listed) for name, listed in platform.marks.items()}
        self._fields = {
            name: paths for name, listed in platform.fields.items() if (paths := located(listed))
        }
        self._ignored = frozenset(path.column for name in platform.ignore for path in located(name))

    @property
    def only_names_columns(self) -> bool:
        own, groups = self._platform, [*self._when, *self._fields.values()]
        changes = own.compact or own.marks or own.formats or own.decode or own.id_prefix
        return not changes and all(len(g) == 1 and not next(iter(g)).keys for g in groups)

    def matches(self, cells: Cells) -> bool:
        if self._platform.compact and not any(isinstance(v, dict | list) for v in cells.values()):
            return False
        return all(
            any(path.get(cells, _MISSING) is not _MISSING for path in group) for group in self._when
        )

    def mark(self, cells: Cells, name: str) -> DottedPath | None:
        """The first of this mark's paths that has a wanted value, or else any true value."""
        for path, wanted in self._marks.get(name, {}).items():
            value = path.get(cells, _MISSING)
            if value is not _MISSING and (_is_among(value, wanted) if wanted else _is_true(value)):
                return path
        return None

    def read(self, cells: Cells, keep_columns: bool) -> tuple[Cells, Export]:
        """The cells to keep, and the fields."""
        platform = self._platform
        fields = {name: _first(paths, cells) for name, paths in self._fields.items()}
        for kind in _KINDS:
            if path := self.mark(cells, kind):
                fields["kind"] = str(path), kind
                break
        values = self._finished({name: value for name, (_, value) in fields.items()})
        if platform.compact and not keep_columns:
            values.setdefault("kind", "repost" if starts_as_repost(values.get("text")) else "post")
            kept = {column: values.get(name) for name, column in _COMPACT_COLUMNS.items()}
            kept |= {name: values[name] for name in _COUNTS if not is_blank(values.get(name))}
            kept |= {column: cells[column] for column in _USERS_COLUMNS if column in cells}
            cells, columns = kept, {"text": "text"}
        else:
            columns = {name: column for name, (column, _) in fields.items()}
            if "link" in values and "id" in columns:
                columns.setdefault("link", columns["id"])
        found = {
            name: (column, jsonable(values.get(name)))
            for name, column in columns.items()
            if name in _COMPACT_COLUMNS
        }
        return cells, Export(platform.name, found, self._ignored)

    def _finished(self, values: dict[str, Any]) -> dict[str, Any]:
        """The values with a repost's text and account, formats filled in, and the text decoded."""
        platform = self._platform
        if values.get("kind") == "repost" and not is_blank(values.get("original")):
            values["text"] = values["original"]
        if not is_blank(values.get("reposter")):
            values["author"], values["account"] = values.get("account"), values["reposter"]
        if platform.id_prefix and isinstance(values.get("id"), str):
            values["id"] = values["id"].removeprefix(platform.id_prefix)
        for name, formats in platform.formats.items():
            parts = {key: as_text(value) for key, value in values.items() if not is_blank(value)}
            if id_ := parts.get("id"):
                parts["key"] = id_.rpartition("/")[2]
            for template in formats:
                with suppress(KeyError):
                    values[name] = template.format_map(parts)
                    break
        for decoder in platform.decode if "text" in values else ():
            values["text"] = DECODERS[decoder](values["text"])
        return values


def _first(paths: Iterable[DottedPath], cells: Cells) -> Cell:
    """The first path that has a value, and the value, or else the first path and its blank."""
    blanks = []
    for path in paths:
        if not is_blank(value := path.get(cells)):
            return str(path), value
        blanks.append((str(path), value))
    return next((blank for blank in blanks if blank[1] is not None), blanks[0])


def _is_among(value: Any, wanted: frozenset[str]) -> bool:
    return not isinstance(value, dict | list) and str(value).strip().casefold() in wanted


def _is_true(value: Any) -> bool:
    if isinstance(value, dict | list):
        return bool(value)
    return not is_blank(value) and as_flag(value) is not False
