"""One record of an input file, the options for reading, and the limits."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

MOST_CHARACTERS = 2_000_000
"""In one post or document. That is some 600 pages."""
MOST_LINE_CHARACTERS = 20_000_000
"""In one line. A page of 500 posts from X's API is about a tenth of this."""
MOST_NESTING = 64
MOST_COLUMNS = 5_000
TOO_LONG = f"the line is longer than {MOST_LINE_CHARACTERS:,} characters"
TOO_WIDE = f"it has more than {MOST_COLUMNS:,} columns"
TOO_DEEP = f"it is nested more than {MOST_NESTING} deep"

_BLANKS = {"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "desconocido", "-", "?"}
_FLAGS = {
    **dict.fromkeys(
        ("true", "t", "yes", "y", "1", "1.0", "sí", "si", "verdadero", "да", "是"), True
    ),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "falso", "нет", "否"), False),
}


@dataclass(frozen=True)
class Layout:
    """How to read the input, where that should not be worked out from the file."""

    text_column: str | None = None
    id_column: str | None = None
    actor_column: str | None = None
    account_column: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    reposts: bool = True
    """False leaves reposts unlabelled."""
    context_columns: tuple[str, ...] = ()
    """For a fine-tuned baseline, which names them itself."""
    time_column: str | None = None

    @cached_property
    def chosen(self) -> dict[str, str]:
        """The column or dotted path that an option names for each field. "" means none."""
        options = {
            "text": self.text_column,
            "id": self.id_column,
            "actor": self.actor_column,
            "account": self.account_column,
            "time": self.time_column,
        }
        return {field: name for field, name in options.items() if name is not None}


Cell = tuple[str, Any]
"""A column's name or dotted path, and the value there."""


class Export(NamedTuple):
    """What a platform's entry in platforms.yaml found in a record."""

    platform: str
    fields: Mapping[str, Cell]
    ignored: frozenset[str]
    """Columns that do not mean what their names suggest."""


class Record(NamedTuple):
    where: str
    """Such as "line 7"."""
    cells: Mapping[str, Any]
    error: str | None = None
    export: Export | None = None


def jsonable(value: Any, depth: int = 0) -> Any:
    """The value in JSON's types. Raises RecursionError past the limit on nesting."""
    if isinstance(value, str):
        # Exporters cut posts in the middle of an emoji, and half of one cannot be stored.
        return (
            value
            if value.isascii()
            else value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if depth > MOST_NESTING:
        raise RecursionError
    if isinstance(value, Mapping):
        return {_key(key): jsonable(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item, depth + 1) for item in value]
    return value.isoformat() if isinstance(value, date | time) else str(value)


@lru_cache(maxsize=1024, typed=True)
def _key(key: Hashable) -> str:
    return str(jsonable(str(key)))


def as_text(value: Any) -> str | None:
    """A cell as text. Spreadsheets hold the id 17 as 17.0."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        value = int(value)
    return None if value is None else str(value)


def as_flag(value: Any) -> bool | None:
    """A cell as true or false, or None if it is neither."""
    return _FLAGS.get((as_text(value) or "").strip().casefold())


def is_blank(value: Any) -> bool:
    """Whether a cell is empty, or has one of the usual words for a missing value."""
    return value.strip().casefold() in _BLANKS if isinstance(value, str) else value is None
