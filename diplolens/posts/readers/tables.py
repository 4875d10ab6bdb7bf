"""Records from delimited text and from spreadsheets."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import IO, Any, NamedTuple

from diplolens.errors import DiplolensError
from diplolens.posts.formulas import unguarded
from diplolens.posts.readers.columns import familiar
from diplolens.posts.readers.lines import Line
from diplolens.posts.readers.record import (
    MOST_COLUMNS,
    MOST_LINE_CHARACTERS,
    TOO_WIDE,
    Layout,
    Record,
    as_text,
)

DEFINITIONS_SHEET = "definitions"
"""Stands beside the posts in a workbook for coders."""
_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN = 20
_HEADER_CHARACTERS = 200_000
_MOST_OF_ONE_NAME = 100
_PLAIN_NAME = re.compile(r"\w[\w .()/-]*")
_NO_TABLE = (
    "it is neither a table nor JSON. A table has a row for each post, "
    "under a header that names a column such as `text`, or the one given with --text-column"
)
_STRAY_CELL = "is too large. Look for a stray cell far from the table, with Ctrl+End"


class NoTableError(DiplolensError):
    """The text is something else than a table."""


class _Cells(NamedTuple):
    number: int
    values: Sequence[Any]
    error: str | None = None


def delimited(lines: Iterator[Line], layout: Layout, *, named_as_table: bool) -> Iterator[Record]:
    """The rows under the header. Other text is refused, more readily if not `named_as_table`."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    top = list(islice(lines, _HEADER_WITHIN))
    if not any(line.text.strip() for line in top):
        return iter(())
    found, tops = {}, {}
    for delimiter in _DELIMITERS:
        tops[delimiter] = rows = [_cells(line, delimiter) for line in top]
        at = _header(rows, layout)
        found[delimiter] = familiar(rows[at], layout), -at, len(rows[at])
    delimiter = max(found, key=found.__getitem__)
    known, above, width = found[delimiter]
    at = -above
    if width == 1:
        has_title = any(line.text.strip() for line in top[:at])
        name = tops[delimiter][at][0]
        is_name = known and (_PLAIN_NAME.fullmatch(name.strip()) or name == layout.text_column)
        is_table = is_name and (named_as_table or not has_title)
    else:
        is_table = named_as_table or known > 1 or _is_rectangular(top[at:], delimiter)
    if not is_table:
        raise NoTableError(_NO_TABLE)
    body = _split(chain(top[at:], lines), delimiter if width > 1 else _NO_DELIMITER, top[at].text)
    return _records(body, "line")


def _cells(line: Line, delimiter: str) -> list[str]:
    text = line.text[:_HEADER_CHARACTERS]
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])


def _is_rectangular(lines: Sequence[Line], delimiter: str) -> bool:
    """Whether nearly all rows have as many cells as the first."""
    texts = (line.text[:_HEADER_CHARACTERS] for line in lines)
    rows = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    widths = [len(row) for row in rows if row]
    if lines[-1].number == _HEADER_WITHIN and len(widths) > 1:
        widths.pop()  # The last row may go on in lines that have not been read.
    return widths.count(widths[0]) >= 0.8 * len(widths)


def spreadsheet(stream: IO[bytes], layout: Layout) -> Iterator[Record]:
    """The rows of the sheet that was asked for, or else of the one that has familiar columns."""
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(stream)
    except python_calamine.CalamineError as error:
        raise DiplolensError(f"it cannot be opened as a workbook: {error}") from None
    if layout.sheet not in (None, *book.sheet_names):
        raise DiplolensError(f"it has no sheet {layout.sheet!r}, only {book.sheet_names}")
    tables = {}
    for name in [layout.sheet] if layout.sheet else book.sheet_names:
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        except python_calamine.CalamineError as error:
            fault = _STRAY_CELL if "limit" in str(error) else "is damaged"
            raise DiplolensError(f"the sheet {name!r} {fault} ({error})") from None
        if sheet.width > MOST_COLUMNS:
            raise DiplolensError(f"the sheet {name!r} {_STRAY_CELL} ({TOO_WIDE})")
        if sheet.start is not None:
            top = [[str(cell) for cell in row] for row in islice(sheet.iter_rows(), _HEADER_WITHIN)]
            at = _header(top, layout)
            tables[name] = sheet, at, familiar(top[at], layout)
    candidates = [name for name, (*_, known) in tables.items() if known] or list(tables)[:1]
    candidates = [name for name in candidates if name != DEFINITIONS_SHEET] or candidates
    if len(candidates) > 1:
        raise DiplolensError(
            f"more than one sheet could hold the posts: {candidates}. Choose with --sheet."
        )
    for name in candidates:
        sheet, at, _ = tables[name]
        rows = (_Cells(number, row) for number, row in enumerate(sheet.iter_rows(), 1))
        yield from _records(islice(rows, at, None), "row")


def _header(rows: Sequence[Sequence[str]], layout: Layout) -> int:
    """Which row names the columns. A title or notes may stand above it."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in rows]
    scores = [familiar(row, layout) for row in rows]
    best = scores.index(max(scores))
    if scores[best] == 1 and widths[best] > 1:
        return widths.index(widths[best])  # One familiar word, such as "Tweet", may be data.
    return best if scores[best] else widths.index(max(widths))


def _split(lines: Iterator[Line], delimiter: str, header: str) -> Iterator[_Cells]:
    """The cells of each row. A quotation mark out of place affects only its own line."""
    again: deque[Line] = deque()
    taken: list[Line] = []
    spaced = f"{delimiter} " in header
    # Tab-separated files often quote nothing, and then a quotation mark is just text.
    tabs = header.count("\t") if delimiter == "\t" and '"' not in header else None

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line.text

    while True:
        try:
            for values in csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced
            ):
                if len(taken) == 1:
                    yield _Cells(taken[0].number, values, taken[0].error)
                elif all(t.text.count("\t") == tabs for t in taken):
                    raise csv.Error("each of these lines is a whole row")
                else:
                    error = next((t.error for t in taken if t.error), None)
                    yield _Cells(taken[0].number, values, error)
                taken.clear()
            return
        except csv.Error:
            first, *swallowed = taken
            again.extendleft(reversed(swallowed))
            taken.clear()
            literal = delimiter in ("\t", _NO_DELIMITER)
            error = first.error if literal else "a quotation mark is not closed, or not doubled"
            yield _Cells(first.number, first.text.rstrip("\r\n").split(delimiter), error)


def _records(rows: Iterable[_Cells], unit: str) -> Iterator[Record]:
    rows = iter(rows)
    header = next(rows).values
    names = _names(header)
    ours = {"status", "evidence", "asked"} <= {*names}
    for number, values, error in rows:
        if values == header or (not error and not _has_value(values)):
            continue
        if len(values) > len(names) and _has_value(values[len(names) :]):
            error = error or f"it has {len(values)} cells, and the header has {len(names)}"
        if ours and unit == "line":
            values = [unguarded(value) for value in values]
        padded = chain(values, repeat(None))
        yield Record(f"{unit} {number}", dict(zip(names, padded, strict=False)), error)


def _has_value(values: Iterable[Any]) -> bool:
    return any(map(str.strip, map(str, values)))


def _names(header: Sequence[Any]) -> list[str]:
    """A distinct name for each column."""
    if len(header) > MOST_COLUMNS:
        raise DiplolensError(TOO_WIDE)
    given = [(as_text(cell) or "").strip() or f"column_{n}" for n, cell in enumerate(header, 1)]
    names: dict[str, None] = {}
    for name, count in Counter(given).most_common(1):
        if count > _MOST_OF_ONE_NAME:
            raise DiplolensError(f"it has {count:,} columns called {name[:40]!r}")
    for name in given:
        while name in names:
            name += "_"
        names[name] = None
    return list(names)
