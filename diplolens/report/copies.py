"""`copies`: messages that several accounts posted in nearly the same words."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time
from itertools import pairwise
from pathlib import Path

from diplolens.errors import DiplolensError, explained
from diplolens.posts.text import LINK, unescaped
from diplolens.report.dataset import Dataset
from diplolens.runs.store.run import Run

_SIMILARITY = 0.5
"""The least Jaccard similarity of two posts' sets of word pairs."""
_FEWEST_WORDS = 6
"""Shorter posts, such as greetings, are alike by chance."""
_HASHES, _BANDS = 144, 48
"""With these, a pair at the least similarity is missed about once in 600 times."""
_IGNORED = re.compile(rf"{LINK}|@\w+")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
"""Chinese and Japanese have no spaces, so each character counts as a word."""


@dataclass(frozen=True)
class Copy:
    id: str
    account: str
    time: str | None
    """In UTC. A day alone where the input gave no hour."""
    row: int
    """Its place among the labelled rows, from 0."""


@dataclass(frozen=True)
class Message:
    text: str
    """That of its earliest post."""
    accounts: int
    first: str | None
    """The account that posted it first. None where the times do not show that."""
    posts: list[Copy]
    """The earliest first."""


def find_copies(run: str | Path, *, day_first: bool | None = None) -> list[Message]:
    """The messages of two or more accounts, apart from reposts. Those of the most come first."""
    with explained(), Run.open(run) as stored:
        dataset = Dataset(stored, day_first)
        if not any(dataset.accounts):
            raise DiplolensError(
                "No post of the run names its account. Label with --account-column."
            )
        return messages(dataset)


def messages(dataset: Dataset) -> list[Message]:
    entries, accounts, times = dataset.entries, dataset.accounts, dataset.times
    rows = [n for n, entry in enumerate(entries) if accounts[n] and not entry.repost]
    rows.sort(key=lambda n: times[n] or datetime.max)
    found = []
    for group in near_duplicates(entries[n].text for n in rows):
        members = [rows[index] for index in group]
        if (count := len({accounts[n] for n in members})) > 1:
            posts = [Copy(entries[n].id, accounts[n] or "", _shown(times[n]), n) for n in members]
            found.append(Message(unescaped(entries[members[0]].text), count, _first(posts), posts))
    return sorted(found, key=lambda message: (-message.accounts, -len(message.posts)))


def near_duplicates(texts: Iterable[str]) -> list[list[int]]:
    """Groups of the texts' indices. Each text is similar to its group's first, so none drifts."""
    from rensa import RMinHash, RMinHashLSH

    index = RMinHashLSH(_SIMILARITY, _HASHES, _BANDS)
    firsts, groups = list[str](), list[list[int]]()
    for n, text in enumerate(texts):
        if len(pairs := _word_pairs(text)) < _FEWEST_WORDS - 1:
            continue
        sketch = RMinHash(_HASHES, 0)
        sketch.update(pairs)
        candidates = ((_jaccard(pairs, _word_pairs(firsts[g])), g) for g in index.query(sketch))
        similarity, nearest = max(candidates, default=(0.0, 0))
        if similarity >= _SIMILARITY:
            groups[nearest].append(n)
        else:
            index.insert(len(groups), sketch)
            firsts.append(text)
            groups.append([n])
    return [group for group in groups if len(group) > 1]


def _word_pairs(text: str) -> set[str]:
    words = _WORD.findall(
        unicodedata.normalize("NFKC", _IGNORED.sub(" ", unescaped(text))).casefold()
    )
    return set(map(" ".join, pairwise(words)))


def _jaccard(first: set[str], second: set[str]) -> float:
    return len(first & second) / len(first | second)


def _shown(moment: datetime | None) -> str | None:
    if moment is None:
        return None
    return str(moment.date() if moment.time() == time() else moment.replace(microsecond=0))


def _first(posts: Sequence[Copy]) -> str | None:
    earliest, *others = posts
    rivals = [post.time for post in others if post.account != earliest.account]
    # A day alone is the start of any time on that day, and so ties with it.
    if earliest.time and all(own and not own.startswith(earliest.time) for own in rivals):
        return earliest.account
    return None
