"""Dotted paths into a record, such as `user.screen_name` or `record.langs.0`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from diplolens.codebook.schema import folded

_FLATTENED_LEVELS = 4


class DottedPath(NamedTuple):
    """A column of a record, and the keys to follow inside its cell."""

    column: str
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join((self.column, *self.keys))

    def get(self, cells: Mapping[str, Any], missing: Any = None) -> Any:
        """The value at the path. In a list, a key is an item's index or its `type`."""
        value = cells[self.column]
        for key in self.keys:
            if isinstance(value, list):
                value = {_key_of(item, index, key): item for index, item in enumerate(value)}
            if not isinstance(value, dict) or key not in value:
                return missing
            value = value[key]
        return value


def _key_of(item: Any, index: int, key: str) -> str:
    return str(item.get("type") if isinstance(item, dict) and not key.isdecimal() else index)


def locate(path: str, columns: Sequence[str], *, exact: bool = False) -> DottedPath | None:
    """The path, if it starts with one of the columns.

    Unless `exact`, the column may be in any case or spacing, and may stand for several keys, as
    `user.name` does in a table that was flattened from JSON.
    """
    keys, spellings = path.split("."), _spellings(columns)
    for count in (1,) if exact else range(len(keys), 0, -1):
        start = ".".join(keys[:count])
        if start in columns:
            return DottedPath(start, tuple(keys[count:]))
        if not exact and (column := spellings.get(folded(start))):
            return DottedPath(column, tuple(keys[count:]))
    return None


@lru_cache(maxsize=16)
def _spellings(columns: Sequence[str]) -> dict[str, str]:
    return {key: column for column in reversed(columns) if (key := folded(str(column)))}


def flattened(cells: Mapping[str, Any], levels: int = _FLATTENED_LEVELS) -> dict[str, Any]:
    """The cells, with the values of nested objects under their dotted paths."""
    flat: dict[str, Any] = {}
    for name, value in cells.items():
        if isinstance(value, dict) and value and levels:
            flat |= {f"{name}.{key}": item for key, item in flattened(value, levels - 1).items()}
        else:
            flat[name] = value
    return flat
