"""Records from JSON and JSON Lines, streamed."""

import io
import json
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import ijson

from diplolens.errors import DiplolensError
from diplolens.posts.readers import platforms
from diplolens.posts.readers.lines import Line
from diplolens.posts.readers.record import MOST_NESTING, TOO_DEEP, Record

_CHATS = ("", "chats.list.item.", "left_chats.list.item.")
_MESSAGES = {f"{chat}messages.item" for chat in _CHATS}
_CHAT_IDS = {f"{chat}id" for chat in _CHATS}
_LISTS = {"item", *(f"{key}.item" for key in ("dataset", "posts", "tweets", "statuses", "feed"))}
_DEPTH = {"start_map": 1, "start_array": 1, "end_map": -1, "end_array": -1}


def json_lines(lines: Iterator[Line]) -> Iterator[Record]:
    for number, text, error in lines:
        where = f"line {number}"
        if error:
            yield Record(where, {}, error)
        elif text.strip():
            try:
                yield from _records(where, json.loads(text, strict=False))
            except ValueError as fault:
                yield Record(where, {}, f"it is not valid JSON: {getattr(fault, 'msg', fault)}")
            except RecursionError:
                yield Record(where, {}, TOO_DEEP)


def json_document(text: io.TextIOWrapper) -> Iterator[Record]:
    text.seek(0)
    source = SimpleNamespace(read=lambda size: text.read(size).removeprefix("\ufeff").encode())
    number = 0
    try:
        for number, value in enumerate(_items(ijson.parse(source, multiple_values=True)), 1):
            yield from _records(f"item {number}", value)
    except ijson.JSONError as error:
        cause = str(error).partition("\n")[0]
        raise DiplolensError(f"it is not valid JSON after item {number}: {cause}") from None


def _items(events: Iterator[tuple[str, str, Any]]) -> Iterator[Any]:
    """The items of each list of posts, one at a time, or the whole value if it has no such list."""
    whole, item = ijson.ObjectBuilder(), None
    depth, item_depth, listed, chat = 0, 0, False, None
    for prefix, event, value in events:
        if item is None and (prefix in _LISTS or prefix in _MESSAGES):
            item, item_depth, listed = ijson.ObjectBuilder(), depth, True
        elif prefix in _CHAT_IDS:
            chat = value
        depth += _DEPTH.get(event, 0)
        if depth > MOST_NESTING:
            raise DiplolensError(TOO_DEEP)
        (item or whole).event(event, value)
        if item and depth == item_depth:
            is_message = prefix in _MESSAGES and isinstance(item.value, dict)
            yield item.value | {platforms.CHAT: chat} if is_message else item.value
            item = None
        elif not depth:
            if not listed:
                yield whole.value
            whole, listed = ijson.ObjectBuilder(), False


def _records(where: str, value: Any) -> Iterator[Record]:
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            yield from (Record(where, cells) for cells in platforms.flatten(item))
        elif isinstance(item, str):
            yield Record(where, {"text": item})
        else:
            yield Record(where, {}, "it is not a JSON object")
