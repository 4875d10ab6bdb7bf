"""Records from delimited text and from spreadsheets."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from diplolens.errors import DiplolensError
from diplolens.posts.formulas import unguarded
from diplolens.posts.readers.columns import familiar
from diplolens.posts.readers.lines import Line
from diplolens.posts.readers.record import MOST_LINE_CHARACTERS, Layout, Record, as_text

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN = 20


class _Cells(NamedTuple):
    number: int
    values: Sequence[Any]
    error: str | None = None


def delimited(lines: Iterator[Line], layout: Layout) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MOST_LINE_CHARACTERS))
    top = list(islice(lines, _HEADER_WITHIN))
    if not top:
        return iter(())
    found = {}
    for delimiter in _DELIMITERS:
        rows = [
            next(csv.reader([line.text], delimiter=delimiter, skipinitialspace=True), [])
            for line in top
        ]
        at = _header(rows, layout)
        found[delimiter] = familiar(rows[at], layout), -at, len(rows[at])
    delimiter = max(found, key=found.__getitem__)
    _, above, width = found[delimiter]
    spaced = f"{delimiter} " in top[-above].text
    body = _split(chain(top[-above:], lines), delimiter if width > 1 else _NO_DELIMITER, spaced)
    return _records(body, "line")


def spreadsheet(stream: IO[bytes], layout: Layout) -> Iterator[Record]:
    import python_calamine

    try:
        book = python_calamine.CalamineWorkbook.from_filelike(stream)
    except python_calamine.CalamineError as error:
        raise DiplolensError(f"it cannot be opened as a workbook: {error}") from None
    if layout.sheet not in (None, *book.sheet_names):
        raise DiplolensError(f"it has no sheet {layout.sheet!r}, only {book.sheet_names}")
    tables = {}
    for name in [layout.sheet] if layout.sheet else book.sheet_names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
        if sheet.start is not None:
            top = [[str(cell) for cell in row] for row in islice(sheet.iter_rows(), _HEADER_WITHIN)]
            at = _header(top, layout)
            tables[name] = sheet, at, familiar(top[at], layout)
    candidates = [name for name, (*_, known) in tables.items() if known] or list(tables)[:1]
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


def _split(lines: Iterator[Line], delimiter: str, spaced: bool) -> Iterator[_Cells]:
    """A broken quotation costs its own line, and not the lines that it would swallow."""
    again: deque[Line] = deque()
    taken: list[Line] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, None):
            taken.append(line)
            yield line.text

    while True:
        try:
            for values in csv.reader(
                feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced
            ):
                yield _Cells(
                    taken[0].number, values, next((t.error for t in taken if t.error), None)
                )
                taken.clear()
            return
        except csv.Error:
            first, *swallowed = taken
            again.extendleft(reversed(swallowed))
            taken.clear()
            # Tab-separated files often quote nothing, and then a quotation mark is just text.
            literal = delimiter in ("\t", _NO_DELIMITER)
            error = first.error if literal else "a quotation mark is not closed, or not doubled"
            yield _Cells(first.number, first.text.rstrip("\r\n").split(delimiter), error)


def _records(rows: Iterable[_Cells], unit: str) -> Iterator[Record]:
    rows = iter(rows)
    header = next(rows).values
    names = _names(header)
    ours = {"status", "evidence", "asked"} <= {*names}
    for number, values, error in rows:
        if values == header or (not error and not any(str(value).strip() for value in values)):
            continue
        if any(str(value).strip() for value in values[len(names) :]):
            error = error or f"it has {len(values)} cells, and the header has {len(names)}"
        if ours and unit == "line":
            values = [unguarded(value) for value in values]
        padded = chain(values, [None] * len(names))
        yield Record(f"{unit} {number}", dict(zip(names, padded, strict=False)), error)


def _names(header: Sequence[Any]) -> list[str]:
    names: list[str] = []
    for index, cell in enumerate(header, 1):
        name = (as_text(cell) or "").strip() or f"column_{index}"
        while name in names:
            name += "_"
        names.append(name)
    return names
