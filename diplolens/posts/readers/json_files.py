"""Records from JSON and JSON Lines, streamed."""

import io
import json
from collections.abc import Generator, Iterator
from typing import IO, Any, cast

import ijson
import orjson

from diplolens.errors import DiplolensError
from diplolens.posts.readers import pages
from diplolens.posts.readers.lines import lines
from diplolens.posts.readers.record import (
    MOST_LINE_CHARACTERS,
    MOST_NESTING,
    TOO_DEEP,
    Layout,
    Record,
)

_CHATS = ("", "chats.list.item.", "left_chats.list.item.")
_MESSAGES = {f"{chat}messages.item" for chat in _CHATS}
_CHAT_IDS = {f"{chat}id" for chat in _CHATS}
_STREAMED = {"item", *_MESSAGES, *(f"{key}.item" for key in pages.POST_LISTS)}
_DEPTH = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}
_DIGITS_AS_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_MOST_DIGITS = 2_000
"""ijson crashes on a number past Python's limit of 4,300 digits, which two reads may share."""
_AS_DIGITS = bytes.maketrans(b"-123456789", b"0" * 10)
_LONG_NUMBER = b"0" * 20
_LONG_LINE = 1 << 20
_DECODER = json.JSONDecoder(strict=False)


def json_lines(text: io.TextIOWrapper, layout: Layout) -> Iterator[Record]:
    read = 0
    if text.encoding.lower() == "utf-8":
        read = yield from _valid_lines(text, layout)
    for number, line, error in lines(text):
        where = f"line {read + number}"
        if error:
            yield Record(where, {}, error)
        elif line.strip():
            try:
                yield from _records(where, _DECODER.decode(line), layout)
            except ValueError as fault:
                yield Record(where, {}, f"it is not valid JSON: {getattr(fault, 'msg', fault)}")
            except RecursionError:
                yield Record(where, {}, TOO_DEEP)


def _valid_lines(text: io.TextIOWrapper, layout: Layout) -> Generator[Record, None, int]:
    """The records before the first bad or long line, read as bytes, which is three times as fast.

    Returns the number of lines, and leaves the text after them.
    """
    stream, number, position = cast("IO[bytes]", text.buffer), 0, 0
    while (data := stream.readline(_LONG_LINE)).endswith(b"\n"):
        try:
            value = [] if data.isspace() else _decoded(data)
        except ValueError, RecursionError:
            break
        number, position = number + 1, position + len(data)
        if type(value) is dict and "text" in value:
            yield Record(f"line {number}", value)
        else:
            yield from _records(f"line {number}", value, layout)
    text.seek(position)
    return number


def _decoded(data: bytes) -> Any:
    """orjson is quicker, but rounds an integer past 64 bits, and refuses NaN and half an emoji."""
    try:
        if _LONG_NUMBER not in data.translate(_AS_DIGITS):
            return orjson.loads(data)
    except orjson.JSONDecodeError:
        pass
    return _DECODER.decode(data.decode())


def json_document(text: io.TextIOWrapper, layout: Layout, skip: int = 0) -> Iterator[Record]:
    """The records of one JSON value or several, which start after `skip` characters."""
    if text.read(1) != "\ufeff":
        text.seek(0)
    text.read(skip)
    number = 0
    try:
        for number, value in enumerate(_items(_Parser(text)), 1):
            yield from _records(f"item {number}", value, layout)
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0]
        raise DiplolensError(f"it is not valid JSON after item {number}: {cause}") from None
    except ArithmeticError:
        raise DiplolensError(
            f"it is not valid JSON after item {number}: a number is too large"
        ) from None


class _Parser:
    """The events of a JSON text. A value past the limit on length is refused as it is read."""

    def __init__(self, text: io.TextIOWrapper) -> None:
        self._text = text
        self._unparsed = 0

    def read(self, size: int) -> bytes:
        if self._unparsed > MOST_LINE_CHARACTERS:
            raise DiplolensError(f"a value is longer than {MOST_LINE_CHARACTERS:,} characters")
        # The parser goes back to the start of an unfinished value at each read, so reads grow.
        chunk = self._text.read(size and max(size, self._unparsed))
        self._unparsed += len(chunk)
        data = chunk.encode()
        if b"0" * _MOST_DIGITS in data.translate(_DIGITS_AS_ZEROS):
            raise DiplolensError(f"it has {_MOST_DIGITS:,} digits in a row")
        return data

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        for event in ijson.basic_parse(self, multiple_values=True):
            self._unparsed = 0
            yield event


def _items(parser: _Parser) -> Iterator[Any]:
    """The items of each list of posts, one at a time, or the whole value if it has no such list."""
    events, whole = iter(parser), ijson.ObjectBuilder()
    keys: list[str] = []
    listed, chat = False, None
    for event, value in events:
        path = ".".join(keys)
        if path in _STREAMED and event not in ("map_key", "end_map", "end_array"):
            item, listed = _built(event, value, events), True
            yield pages.in_chat(item, chat) if path in _MESSAGES else item
            continue
        whole.event(event, value)
        if event == "map_key":
            keys[-1] = value[:100]
        elif event in ("start_map", "start_array"):
            keys.append("item" if event == "start_array" else "")
            if len(keys) > MOST_NESTING:
                raise DiplolensError(TOO_DEEP)
        elif event in _DEPTH:
            keys.pop()
        elif path in _CHAT_IDS:
            chat = value
        if not keys:
            if not listed:
                yield whole.value
            whole, listed, chat = ijson.ObjectBuilder(), False, None


def _built(event: str, value: Any, events: Iterator[tuple[str, Any]]) -> Any:
    """The value that starts with this event."""
    builder, depth = ijson.ObjectBuilder(), 0
    while True:
        builder.event(event, value)
        depth += _DEPTH.get(event, 0)
        if not depth:
            return builder.value
        if depth > MOST_NESTING:
            raise DiplolensError(TOO_DEEP)
        event, value = next(events)


def _records(where: str, value: Any, layout: Layout) -> Iterator[Record]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            for cells in pages.posts_in(item, layout):
                yield Record(where, cells)
        elif isinstance(item, str):
            yield Record(where, {"text": item})
        else:
            yield Record(where, {}, "it is not a JSON object")
