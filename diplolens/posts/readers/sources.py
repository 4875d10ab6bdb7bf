"""Opening whatever the user brings, as a stream of records."""

import gzip
import logging
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import IO, Any, cast

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import GUESSES_ENDING
from diplolens.posts.readers import json_files, pages, platforms, tables
from diplolens.posts.readers.columns import fields_of
from diplolens.posts.readers.documents import is_document_file, read_document
from diplolens.posts.readers.lines import decoded, lines
from diplolens.posts.readers.record import Layout, Record
from diplolens.runs.store.database import is_run
from diplolens.runs.store.run import Run

Source = str | Path | Iterable[Mapping[str, Any]]
"""A file, "-" for standard input, or records that are already in memory."""

_log = logging.getLogger(__name__)
_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_TABLE_SUFFIXES = (".csv", ".tsv")
_ASSIGNMENT = re.compile(r"window\.YTD\.[\w.]+\s*=")
"""What stands before the JSON in the files of X's own archive."""


def listed(files: str | Path | Sequence[str | Path]) -> list[Path]:
    paths = [Path(file) for file in ([files] if isinstance(files, str | Path) else files)]
    # A pattern such as *.csv also matches the list of accounts that the last run wrote.
    return [path for path in paths if not path.name.endswith(GUESSES_ENDING)] or paths


def codebook_for(sources: Iterable[Source], given: str | Path | None) -> Codebook:
    """The one that was given, or else that of a run among the sources, or else the built-in."""
    for source in () if given else sources:
        if isinstance(source, str | Path) and is_run(Path(source)):
            with Run.open(source) as run:
                return run.codebook
    return Codebook.load(given)


def name_of(source: Source) -> str:
    if not isinstance(source, str | Path):
        return "the input"
    return "standard input" if str(source) == "-" else str(source)


def records(source: Source, layout: Layout) -> Iterator[Record]:
    """A record for each post or bad row of the source, with its cells in JSON's types."""
    return filter(None, (finished(raw, source, layout) for raw in raw_records(source, layout)))


def finished(raw: Record, source: Source, layout: Layout) -> Record | None:
    """A raw record as `records` gives it. None if it is no post."""
    return platforms.read(raw, layout, keep_columns=not isinstance(source, str | Path))


def raw_records(source: Source, layout: Layout) -> Iterator[Record]:
    """The records as the source has them."""
    if isinstance(source, str | Path):
        path = Path(source)
        found = _from_run(path) if is_run(path) else _from_path(path, layout)
    else:
        found = _numbered(source)
    try:
        yield from found
    except UnicodeError as error:
        cause = f"{getattr(error, 'reason', error)}. Name its encoding with --encoding"
        raise DiplolensError(f"Could not decode {name_of(source)}: {cause}.") from None
    except (DiplolensError, OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise DiplolensError(f"Could not read {name_of(source)}: {cause}.") from None


def _from_run(path: Path) -> Iterator[Record]:
    with Run.open(path) as run:
        yield from _numbered(run.labelled_rows())


def _numbered(rows: Iterable[Mapping[str, Any]]) -> Iterator[Record]:
    return (Record(f"row {number}", cells) for number, cells in enumerate(rows, 1))


def _from_path(path: Path, layout: Layout) -> Iterator[Record]:
    if path.is_dir():
        yield from _from_folder(path, layout)
    elif path.is_file() and is_document_file(path) and not _has_rows(path, layout):
        yield read_document(path, path.name, layout)
    else:
        yield from _from_file(path, layout)


def _has_rows(path: Path, layout: Layout) -> bool:
    """Whether a .txt file is a table of posts or JSON, as many are."""
    if path.suffix.lower() != ".txt":
        return False
    try:
        with closing(_from_file(path, layout)) as found:
            first = next(found, None)
    except tables.NoTableError:
        return False
    post = first and platforms.read(first, layout, keep_columns=False)
    return bool(layout.text_column or (post and "text" in fields_of(post, layout)))


def _from_folder(folder: Path, layout: Layout) -> Iterator[Record]:
    """Its documents, and those of its subfolders, each with its path as its id."""
    files = sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    # Word leaves a ~$ file beside an open document.
    files = [file for file in files if not any(part.startswith((".", "~$")) for part in file.parts)]
    others = [file for file in files if not is_document_file(file)]
    if len(others) == len(files):
        raise DiplolensError("the folder has no txt, md, html, docx or pdf file")
    if others:
        _log.warning("%s: %d files are not documents, such as %s.", folder, len(others), others[0])
    for file in filter(is_document_file, files):
        yield read_document(folder / file, file.as_posix(), layout)


def _from_file(path: Path, layout: Layout) -> Generator[Record]:
    with ExitStack() as stack:
        stream: IO[bytes] = (
            sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
        )
        if str(path) == "-" or not stream.seekable():
            piped, stream = stream, stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(piped, stream)
        if _magic(stream).startswith(_GZIP):
            stream = cast("IO[bytes]", stack.enter_context(gzip.open(stream)))
        if _magic(stream) == _PARQUET:
            yield from _parquet(stream, layout)
        elif _magic(stream) in _WORKBOOKS:
            yield from tables.spreadsheet(stream, layout)
        else:
            yield from _text(stream, Path(path.name.lower().removesuffix(".gz")).suffix, layout)


def _magic(stream: IO[bytes]) -> bytes:
    stream.seek(0)
    start = stream.read(4)
    stream.seek(0)
    return start


def _text(stream: IO[bytes], suffix: str, layout: Layout) -> Iterator[Record]:
    with decoded(stream, layout.encoding) as text:
        if not text.encoding.lower().startswith("utf"):
            _log.info("Reading as %s. If the text looks wrong, use --encoding.", text.encoding)
        start = text.read(100_000).lstrip("\ufeff")
        text.seek(0)
        top = [line.strip() for line in start.strip().split("\n", 2)]
        is_json = "".join("".join(top).split()).startswith(('{"', "[{", '["', "[]", "{}"))
        if assignment := _ASSIGNMENT.match(start):
            yield from json_files.json_document(text, layout, skip=assignment.end())
        elif suffix in _TABLE_SUFFIXES or not (is_json or "json" in suffix):
            yield from tables.delimited(
                lines(text), layout, named_as_table=suffix in _TABLE_SUFFIXES
            )
        elif top[0] not in ("[", "{") and (
            suffix in (".jsonl", ".ndjson") or (len(top) > 1 and top[0][-1] + top[1][:1] == "}{")
        ):
            yield from json_files.json_lines(text, layout)
        else:
            yield from json_files.json_document(text, layout)


def _parquet(stream: IO[bytes], layout: Layout) -> Iterator[Record]:
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(stream, buffer_size=1 << 20).iter_batches(1000)
        for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
            yield from (Record(f"row {number}", cells) for cells in pages.posts_in(row, layout))
    except pyarrow.ArrowException as error:
        raise DiplolensError(f"it is not a whole Parquet file: {error}") from None
