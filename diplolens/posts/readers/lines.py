"""A text file as numbered lines of bounded length."""

import io
import re
from collections.abc import Iterator
from typing import IO, NamedTuple

import chardet

from diplolens.errors import DiplolensError
from diplolens.posts.readers.record import MOST_LINE_CHARACTERS, TOO_LONG

_SAMPLE_BYTES = 4_000_000
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_NON_LATIN = ("cp1251", "koi8-r", "cp1253", "cp1255", "cp1256", "gb18030", "big5", "cp949", "cp932")
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
_SHORTEST_WORD_BYTES = 4


class Line(NamedTuple):
    number: int
    text: str
    error: str | None


def decoded(stream: IO[bytes], encoding: str | None) -> io.TextIOWrapper:
    if encoding is None:
        encoding = _encoding_of(stream.read(_SAMPLE_BYTES))
        stream.seek(0)
    try:
        return io.TextIOWrapper(stream, encoding, "surrogateescape", newline="")
    except LookupError:
        raise DiplolensError(f"There is no encoding called {encoding}.") from None


def _encoding_of(sample: bytes) -> str:
    encoding = _detected(sample, _ENCODINGS)
    if encoding == "Windows-1252":
        # Western text has accents here and there, and other scripts have whole words of such bytes.
        # Those words are judged alone, as a table's links and column names would outweigh them.
        runs = _NON_ASCII.findall(sample)
        words = b" ".join(run for run in runs if len(run) >= _SHORTEST_WORD_BYTES)
        if len(words) > sum(map(len, runs)) / 2:
            return _detected(words, (*_NON_LATIN, "utf-8", "cp1252"))
    return encoding


def _detected(sample: bytes, encodings: tuple[str, ...]) -> str:
    guess = chardet.detect(sample, max_bytes=_SAMPLE_BYTES, include_encodings=encodings)
    return (guess["encoding"] or "ascii").replace("ascii", "utf-8")


def _has_undecoded(line: str) -> bool:
    """Bytes that could not be decoded were kept as surrogates, which cannot be encoded."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return True
    return False


def lines(text: io.TextIOWrapper) -> Iterator[Line]:
    number = 0
    while line := text.readline(MOST_LINE_CHARACTERS + 1):
        number += 1
        if len(line) > MOST_LINE_CHARACTERS:
            while line and line[-1] not in "\r\n":
                line = text.readline(MOST_LINE_CHARACTERS)
            yield Line(number, "\n", TOO_LONG)
        elif not line.isascii() and _has_undecoded(line):
            yield Line(
                number, line, f"it is not valid {text.encoding}: name the encoding with --encoding"
            )
        else:
            yield Line(number, line.removeprefix("\ufeff"), None)
