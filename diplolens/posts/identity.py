"""What makes two rows the same post: their words. Ids and authors only tell copies apart.

Run files, `evaluate`, `compare`, `diff` and the debugger all pair posts with `pair`.
"""

import html
import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

from diplolens.posts.text import LINK

_LINE_TAG = re.compile(r"</?(?:p|br|div|li)\s*/?>")
_TAG = re.compile(r"</?[a-z][a-z0-9]*(?:\s+[\w-]+=[^<>]*)?\s*/?>")
_REPOST = re.compile(r"^rt@\w+:")
_SHORTEST_CUT = 200
"""Characters. X cuts a long post at about 280, not always with an ellipsis."""
_BY_TEXT = (
    ("identity", "id", "language"),
    ("identity", "id"),
    ("text", "account", "actor"),
    ("identity", "account"),
    ("text", "actor", "language"),
    ("identity", "actor"),
    ("text",),
    ("identity",),
)
"""The fields on which two posts must agree to be paired, from the strictest set on."""


class Key(NamedTuple):
    """What is known of a post. None is not known, and a row's number is no id."""

    id: str | None
    text: str | None
    language: str | None = None
    actor: str | None = None
    account: str | None = None


def identity(text: str) -> str:
    """The text without what exports change: escapes, HTML tags, links, spacing and case."""
    text = unicodedata.normalize("NFKC", html.unescape(html.unescape(text))).casefold()
    text = _TAG.sub("", _LINE_TAG.sub(" ", text))
    words = "".join(re.sub(LINK, "", text).split()) or "".join(text.split())
    return words.lstrip("'") or words


def is_cut(short: str, full: str) -> bool:
    """Whether an export may have shortened `full` to `short`."""
    start, whole = (_REPOST.sub("", identity(text)) for text in (short, full))
    marked = start.endswith("...") or len(start) >= _SHORTEST_CUT
    return marked and bool(start := start.rstrip(".")) and whole.startswith(start)


def same_text(first: str, second: str) -> bool:
    if first == second or identity(first) == identity(second):
        return True
    return is_cut(first, second) or is_cut(second, first)


def pair(first: Sequence[Key], second: Sequence[Key]) -> dict[int, int]:
    """The index in `second` of each post of `first` that is there, by text or else by id.

    The texts of posts that are paired by id may differ.
    """
    left, right = (
        {
            n: {**key._asdict(), "identity": identity(key.text)}
            for n, key in enumerate(s)
            if key.text
        }
        for s in (first, second)
    )
    pairs = {}
    for fields in _BY_TEXT:
        waiting: dict[tuple[str, ...], deque[int]] = defaultdict(deque)
        for index, post in right.items():
            if all(values := tuple(post[field] for field in fields)):
                waiting[values].append(index)
        for index, post in list(left.items()):
            if found := waiting.get(tuple(post[field] for field in fields)):
                pairs[index] = found.popleft()
                del left[index], right[pairs[index]]
    return pairs | pair_by_id(first, second, pairs)


def pair_by_id(first: Sequence[Key], second: Sequence[Key], done: dict[int, int]) -> dict[int, int]:
    """Pairs of the posts that are not in `done`. Where an id recurs, the languages must agree."""
    counts, taken = [Counter(key.id for key in side) for side in (first, second)], {*done.values()}
    waiting: dict[str | None, deque[int]] = defaultdict(deque)
    for index, key in enumerate(second):
        if key.id and index not in taken:
            waiting[key.id].append(index)
    pairs = {}
    for index, key in enumerate(first):
        candidates = () if index in done else waiting[key.id]
        any_language = counts[0][key.id] == counts[1][key.id] == 1 or not key.language
        for candidate in candidates:
            if any_language or second[candidate].language in (None, key.language):
                pairs[index] = candidate
                waiting[key.id].remove(candidate)
                break
    return pairs
