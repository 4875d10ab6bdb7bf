"""The user's own columns, as groups to compare and as weights."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.readers.columns import recognise
from diplolens.posts.readers.paths import flattened
from diplolens.posts.readers.record import Layout, as_text, is_blank
from diplolens.runs.store.run import Run

OURS = ("actor", "account", "language")
"""What every run can be grouped by."""
_SAMPLED_ROWS = 2000
_MOST_OFFERED = 20
_MOST_VALUES = 50
_LONGEST_VALUE = 80
_LARGEST_WEIGHT = 1e12
_THOUSANDS = re.compile(r"[1-9]\d{0,2}([, \u00a0]\d{3})+|[1-9]\d{0,2}(\.\d{3}){2,}")
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id(s|_str)?$)|[a-z]I[dD]$")


class Columns:
    """Of a run's labelled rows, in order. A nested value's name is its dotted path."""

    def __init__(self, run: Run, rows: int) -> None:
        self._run, self._rows = run, rows

    def offered(self) -> tuple[list[str], list[str]]:
        """The columns with a few values that recur, and those that hold counts."""
        sample = [
            flattened(cells) for cells in self._run.other_cells(1 + self._rows // _SAMPLED_ROWS)
        ]
        names = tuple(dict.fromkeys(name for row in sample for name in row))
        groups, weights = [], []
        for name in names:
            # Actors, accounts, dates and so on are offered as they were read.
            if _IDENTIFIER.search(name) or recognise((name,), Layout()).keys() - {"kind"}:
                continue
            cells = [row.get(name) for row in sample]
            values = {_group(cell) for cell in cells} - {None}
            fits = all(len(value or "") <= _LONGEST_VALUE for value in values)
            if fits and 2 <= len(values) <= min(_MOST_VALUES, len(cells) / 2):
                groups.append(name)
            with suppress(ValueError):
                if len({_weight(cell) for cell in cells} - {None}) > 1:
                    weights.append(name)
        return groups[:_MOST_OFFERED], weights[:_MOST_OFFERED]

    def named(self, name: str) -> str:
        """The column that the user means, whatever its case and spacing."""
        names = dict.fromkeys(key for cells in self._run.other_cells() for key in flattened(cells))
        for candidate in sorted([*OURS, *names], key=lambda other: other != name):
            if candidate == name or (folded(name) and folded(candidate) == folded(name)):
                return candidate
        choices = ", ".join(repr(own[:40]) for own in [*dict.fromkeys([*OURS, *names])][:60])
        raise DiplolensError(f"The run has no column {name!r}. It has {choices}.")

    def read(self, names: Sequence[str]) -> dict[str, list[Any]]:
        found: dict[str, list[Any]] = {name: [] for name in names}
        for cells in map(flattened, self._run.other_cells() if names else ()):
            for name, column in found.items():
                column.append(cells.get(name))
        return found


def as_groups(cells: Iterable[Any]) -> list[str | None]:
    return [_group(cell) for cell in cells]


def as_weights(name: str, cells: Iterable[Any], ids: Iterable[str]) -> list[float | None]:
    weights = []
    for cell, id_ in zip(cells, ids, strict=True):
        try:
            weights.append(_weight(cell))
        except ValueError:
            raise DiplolensError(
                f"{name!r} cannot be a weight: post {id_} has {str(cell)[:40]!r}, "
                f"which is not a number from 0 to {_LARGEST_WEIGHT:,.0f}."
            ) from None
    return weights


def _group(cell: Any) -> str | None:
    """A word such as "none" or "NA" may be a group's name, so only an empty cell has no group."""
    return None if isinstance(cell, list | dict) else (as_text(cell) or "").strip() or None


def _weight(cell: Any) -> float | None:
    if is_blank(cell):
        return None
    written = str(cell).strip()
    weight = float(
        re.sub(r"\D", "", written) if _THOUSANDS.fullmatch(written) else written.replace(",", ".")
    )
    if not 0 <= weight <= _LARGEST_WEIGHT:
        raise ValueError(written)
    return weight
