"""Reading a table that has one column for each label, as coders fill it in."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from diplolens.codebook.schema import Codebook, folded
from diplolens.errors import DiplolensError
from diplolens.posts.readers.record import Record, as_flag, as_text

Blanks = Literal["auto", "no", "uncoded"]
"""What an empty cell means. With auto it is no only in a column that has 1s and not one 0."""
_CROSS = "x"
_WORDS = {
    **dict.fromkeys((_CROSS, "✓", "✔", "✅", "☑", "oui", "vrai", "ja", "wahr", "истина"), True),
    **dict.fromkeys(("non", "faux", "nein", "falsch", "ложь"), False),
    **dict.fromkeys(("?", "na", "n/a", "#n/a", "nan", "null"), None),
}
_NUMBER = re.compile(r"'?([01])(?:[.,]0+)?(?:e\+?0+)?")
_FAULTS_SHOWN = 10
_IMPLAUSIBLE = 0.001


class Codes(NamedTuple):
    """What one row says."""

    given: dict[str, bool]
    implied: frozenset[str] = frozenset()
    """The labels whose empty cells stand for no."""


def refuse(name: str, faults: Sequence[str]) -> None:
    """Raise one error for a file's faults, if it has any, so that they can be fixed together."""
    if faults:
        more = [f"And {len(faults) - _FAULTS_SHOWN:,} more."] * (len(faults) > _FAULTS_SHOWN)
        lines = [f"{name}, {fault}." for fault in faults[:_FAULTS_SHOWN]]
        raise DiplolensError("\n".join(lines + more))


def is_code(cell: Any) -> bool:
    try:
        return _code(_word(cell)) is not None
    except KeyError:
        return False


def _word(cell: Any) -> str:
    return (
        unicodedata.normalize("NFKC", as_text(cell) or "").replace("\ufe0f", "").strip().casefold()
    )


def _code(word: str) -> bool | None:
    """None for a word such as NA, which says that there is no code. Others raise KeyError."""
    flag = as_flag(number[1] if (number := _NUMBER.fullmatch(word)) else word)
    return _WORDS[word] if flag is None else flag


class LabelColumns:
    def __init__(self, codebook: Codebook) -> None:
        self._ids = {label.id for label in codebook.labels}
        self._by_name = {folded(label.name): label.id for label in codebook.labels}
        self._by_name |= {folded(label): label for label in self._ids}
        self.named = cache(self._named)

    def _named(self, names: tuple[str, ...]) -> dict[str, str]:
        """The label of each column that is named by a label's id or name."""
        labels = (name if name in self._ids else self._by_name.get(folded(name)) for name in names)
        return {name: label for name, label in zip(names, labels, strict=True) if label}

    def read(self, name: str, records: Sequence[Record], blanks: Blanks = "auto") -> list[Codes]:
        """The codes of each record. `name` is the file's, for the error that lists bad cells."""
        words = [self._words(name, record) for record in records]
        refuse(name, [*_unreadable(records, words)])
        given = [
            {label: code for label, w in row.items() if w and (code := _code(w)) is not None}
            for row in words
        ]
        empty = [frozenset(label for label, word in row.items() if not word) for row in words]
        if blanks != "auto":
            implied = empty if blanks == "no" else [frozenset()] * len(given)
            return list(map(Codes, given, implied))
        has_yes, has_no = ({x for row in given for x in row if row[x] is v} for v in (True, False))
        seen = [bool(row) for row in given] if has_no else _seen_by_ticker(given)
        return [
            Codes(row, cells & (has_yes - has_no) if was_seen else frozenset())
            for row, cells, was_seen in zip(given, empty, seen, strict=True)
        ]

    def _words(self, name: str, record: Record) -> dict[str, str]:
        words = {}
        for column, label in self.named(tuple(record.cells)).items():
            if label in words:
                raise DiplolensError(f"{name} has two columns for {label}. Delete one.")
            words[label] = _word(record.cells[column])
        return words


def _unreadable(records: Sequence[Record], words: Sequence[Mapping[str, str]]) -> Iterable[str]:
    used = defaultdict[str, set[str]](set)
    for row in words:
        for label, word in row.items():
            used[label].add(word)
    # Beside ticks, a cross may just as well mean no.
    ticked = {x for x in used if any(is_code(w) and _code(w) for w in used[x] - {_CROSS})}
    for record, row in zip(records, words, strict=True):
        id_ = f" (id {as_text(record.cells['id'])})" if record.cells.get("id") else ""
        if record.error:
            yield f"{record.where}: {record.error}"
            continue
        for label, word in row.items():
            if (word and word not in _WORDS and not is_code(word)) or (
                word == _CROSS and label in ticked
            ):
                yield (
                    f"{record.where}{id_}, column {label}: cannot read {word[:40]!r}. "
                    "Write 1 for yes or 0 for no, or leave it empty"
                )


def _seen_by_ticker(given: Sequence[Mapping[str, bool]]) -> list[bool]:
    """The rows that were read by a coder who marks only what is there.

    That is all of them, unless so many at the end are unmarked that the coder must have stopped.
    """
    marked = [number for number, row in enumerate(given, 1) if row]
    last = max(marked, default=0)
    chance_of_none = (1 - len(marked) / (last + 1)) ** (len(given) - last)
    return [number < last or chance_of_none > _IMPLAUSIBLE for number in range(len(given))]
