"""What makes two rows the same post: their words. Ids and authors only tell copies apart.

Run files, `evaluate`, `compare`, `diff` and the debugger all pair posts with `pair`.
"""

import html
import re
import unicodedata
from collections import Counter, defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from diplolens.posts.text import LINK

_LINE_TAG = re.compile(r"</?(?:p|br|div|li)\s*/?>")
_TAG = re.compile(r"</?[a-z][a-z0-9]*(?:\s+[\w-]+=[^<>]*)?\s*/?>")
_REPOST = re.compile(r"^rt@\w+:")
_SHORTEST_CUT = 200
"""Characters. X cuts a long post at about 280, not always with an ellipsis."""
_BY_TEXT = (
    (False, ("id", "language")),
    (False, ("id",)),
    (True, ("account", "actor")),
    (False, ("account",)),
    (True, ("actor", "language")),
    (False, ("actor",)),
    (True, ()),
    (False, ()),
)
"""From the strictest way of pairing on: whether the texts must be equal to the letter, and not
only in their identity, and the other fields that must agree."""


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
    pairs, identity_of = _plainly_same(first, second), cache(identity)
    if len(pairs) == min(len(first), len(second)):
        return pairs
    left, right = (
        {n: key for n, key in enumerate(side) if key.text and n not in done}
        for side, done in ((first, pairs.keys()), (second, {*pairs.values()}))
    )
    for exact, fields in _BY_TEXT:
        ours, theirs = _with_values(left, fields), _with_values(right, fields)
        # An identity is slow to work out, so it is left until the other fields agree.
        shared, words = {*ours.values()} & {*theirs.values()}, str if exact else identity_of
        waiting: dict[tuple[str, object], deque[int]] = defaultdict(deque)
        for index, values in theirs.items():
            if values in shared and (text := words(right[index].text or "")):
                waiting[text, values].append(index)
        for index, values in ours.items():
            if values in shared and (found := waiting.get((words(left[index].text or ""), values))):
                pairs[index] = found.popleft()
                del left[index], right[pairs[index]]
    return pairs | pair_by_id(first, second, pairs)


def _plainly_same(first: Sequence[Key], second: Sequence[Key]) -> dict[int, int]:
    """The pairs that have the very same text, and an id that no other post has. Most do."""
    ours, theirs = _sole_ids(first), _sole_ids(second)
    return {
        index: other
        for id_, index in ours.items()
        if (other := theirs.get(id_)) is not None and first[index].text == second[other].text
    }


def _sole_ids(keys: Sequence[Key]) -> dict[str, int]:
    """The index of each id that occurs once."""
    found = {key.id: index for index, key in enumerate(keys) if key.id}
    if len(found) == len(keys):
        return found
    counts = Counter(key.id for key in keys)
    return {id_: index for id_, index in found.items() if counts[id_] == 1}


def _with_values(keys: Mapping[int, Key], fields: Sequence[str]) -> dict[int, object]:
    """The values of these fields, for the posts that have them all."""
    getters = [attrgetter(field) for field in fields]
    columns = zip(keys, *(map(getter, keys.values()) for getter in getters), strict=True)
    return {row[0]: values for row in columns if all(values := row[1:])}


def pair_by_id(first: Sequence[Key], second: Sequence[Key], done: dict[int, int]) -> dict[int, int]:
    """Pairs of the posts that are not in `done`. Where an id recurs, the languages must agree."""
    if len(done) == min(len(first), len(second)):
        return {}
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
