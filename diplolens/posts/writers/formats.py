"""Writing a run's results in each format."""

import csv
import io
import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import IO, Any

import orjson

from diplolens.errors import DiplolensError
from diplolens.posts.formulas import guarded
from diplolens.posts.writers import official
from diplolens.runs.store import reviews
from diplolens.runs.store.database import to_json
from diplolens.runs.store.run import Run

_log = logging.getLogger(__name__)
_LISTS = ("groups", "techniques", "narratives", "leaning", *reviews.FIELDS[1:])
_XLSX_ROWS, _XLSX_CELL = 1_048_575, 32_767


def _jsonl(run: Run, file: IO[bytes]) -> None:
    for result in run.results():
        file.write(orjson.dumps(result, option=orjson.OPT_APPEND_NEWLINE))


def _json_list(items: Iterable[Any], file: IO[bytes]) -> None:
    file.write(b"[")
    for index, item in enumerate(items):
        file.write((b",\n" if index else b"\n") + orjson.dumps(item))
    file.write(b"\n]\n")


def _official(entry: Callable[..., Any], run: Run, file: IO[bytes]) -> None:
    """These formats cannot say that a post failed, so such a post is absent and not negative."""
    _json_list((entry(r, run.codebook) for r in run.results() if r["status"] == "ok"), file)
    if absent := run.select("count(*)", "WHERE v.verdict IS NULL").fetchone()[0]:
        _log.warning("Rows left out of the official file, as they have no labels: %d.", absent)


def _flat(run: Run, *, guard: bool = False) -> Iterator[list[Any]]:
    """A header and rows of plain cells, with a column for each probability.

    With `guard`, quotes' offsets allow for what `guarded` will put before the text.
    """
    formatter, labels = run.formatter(), run.codebook.outputs
    ours = [field for field in formatter.fields if field != "probabilities"]
    others, lists = formatter.other_columns, [field for field in _LISTS if field in ours]
    yield [*ours, *(f"p_{label}" for label in labels), *others]
    for result in run.results():
        row: dict[str, Any] = dict(result)
        row |= {field: "|".join(row[field]) for field in lists if field in row}
        if guard and (shift := len(guarded(row["text"])) - len(row["text"])):
            for span in (*row.get("evidence", ()), *row.get("passages", ())):
                span |= {"start": span["start"] + shift, "end": span["end"] + shift}
        chances = result.get("probabilities", {})
        cells = [*map(row.get, ours), *map(chances.get, labels), *map(row.get, others)]
        yield [to_json(cell) if isinstance(cell, list | dict) else cell for cell in cells]


def _delimited(delimiter: str, run: Run, file: IO[bytes]) -> None:
    # Excel reads accents rightly only after a byte-order mark.
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    writer = csv.writer(text, delimiter=delimiter, quoting=csv.QUOTE_NONNUMERIC)
    for row in _flat(run, guard=True):
        writer.writerow([guarded(cell) if isinstance(cell, str) else cell for cell in row])
    text.detach()


def _xlsx(run: Run, file: IO[bytes]) -> None:
    import xlsxwriter

    book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True})
    sheet = book.add_worksheet("labels")
    sheet.freeze_panes(1, 1)
    refusal = None
    for number, row in enumerate(_flat(run)):
        if number > _XLSX_ROWS or any(len(c) > _XLSX_CELL for c in row if isinstance(c, str)):
            refusal = (
                f"Row {number} does not fit a sheet, which holds {_XLSX_ROWS:,} rows and "
                f"{_XLSX_CELL:,} characters a cell. The labels are kept: export another format, "
                "or with --passages."
            )
            break
        for column, cell in enumerate(row):
            # A spreadsheet keeps only 15 digits of a number.
            if isinstance(cell, str) or (isinstance(cell, int) and abs(cell) >= 10**15):
                sheet.write_string(number, column, str(cell))
            elif cell is not None:
                sheet.write(number, column, cell)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    if refusal:
        raise DiplolensError(refusal)


def _parquet(run: Run, file: IO[bytes]) -> None:
    import pyarrow.parquet

    schema = arrow_schema(run)
    texts = [n for n in run.formatter().other_columns if schema.field(n).type == pyarrow.string()]
    rows = (
        {**row, **{n: to_json(row.get(n)) for n in texts if not isinstance(row.get(n), str | None)}}
        for row in run.results()
    )
    with pyarrow.parquet.ParquetWriter(file, schema) as writer:
        while chunk := list(islice(rows, 5000)):
            writer.write_table(pyarrow.Table.from_pylist(chunk, schema))


def arrow_schema(run: Run, *, others: bool = True) -> Any:
    """A column of the user's keeps its type if it has just one, and is text otherwise."""
    import pyarrow as pa

    text, whole, formatter = pa.string(), pa.int64(), run.formatter()
    quote = pa.struct({"label": text, "quote": text, "start": whole, "end": whole})
    ours = {
        **dict.fromkeys(("repost", "language_measured", "propaganda"), pa.bool_()),
        **dict.fromkeys(_LISTS, pa.list_(text)),
        "probabilities": pa.struct(dict.fromkeys(run.codebook.outputs, pa.float64())),
        "evidence": pa.list_(quote),
        "asked": whole,
    }
    span, levels = {"start": whole, "end": whole}, ("techniques", "narratives", "leaning")
    passages = pa.list_(pa.struct(span | dict.fromkeys(levels, pa.list_(text))))
    ours |= span | {"passages": passages, "passage_shares": ours["probabilities"]}
    seen: dict[str, set[type]] = {name: set() for name in formatter.other_columns if others}
    for result in run.results() if seen else ():
        for name, types in seen.items():
            types.add(type(result.get(name)))
    plain = {(bool,): pa.bool_(), (int,): whole, (float,): pa.float64(), (float, int): pa.float64()}
    ours |= {n: plain.get(tuple(sorted(t - {type(None)}, key=str)), text) for n, t in seen.items()}
    return pa.schema([(name, ours.get(name, text)) for name in (*formatter.fields, *seen)])


WRITERS: dict[str, Callable[[Run, IO[bytes]], None]] = {
    "jsonl": _jsonl,
    "json": lambda run, file: _json_list(run.results(), file),
    "csv": partial(_delimited, ","),
    "tsv": partial(_delimited, "\t"),
    "xlsx": _xlsx,
    "parquet": _parquet,
    **{name: partial(_official, entry) for name, entry in official.ENTRIES.items()},
}
