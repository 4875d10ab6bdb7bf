"""Reading a handle such as "RusEmbIndia" as its own country, an office and a host country."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import NamedTuple

from diplolens.codebook.schema import folded

_HOST_WORDS = ("inthe", "in", "en", "tothe", "to", "at", "and", "bei")
_OFFICES = (
    *("ambassador", "ambassade", "ambasciata", "amb", "embassy", "embajador", "embajada"),
    *("embaixada", "emba", "emb", "botschaft", "consulate", "consulado", "consul", "congen"),
    *("cons", "cg", "mission", "mision", "delegation", "permrep", "mfa", "mofa", "mid", "mae"),
    *("minrex", "government", "gov", "council", "commission", "spokesperson", "spox", "press"),
    *("osce", "nato", "asean"),
)
_WORD = re.compile(r"[A-Z]{2,}(?=(?:in|en|to|at)[A-Z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_LONGEST_HANDLE, _LONGEST_NAME = 80, 24
SHORT_FORM = 4
"""A name of up to this many letters also occurs inside people's names."""


class Spelling(NamedTuple):
    country: str
    letters: str
    host: bool
    """Whether it is where the account is posted, and not whom it speaks for."""


def spellings(account: str, names: Mapping[str, str]) -> list[Spelling]:
    """The countries in a handle, in order. `names` gives the country for each way to spell one."""
    found: list[Spelling] = []
    previous = None
    for word in _known_words(account, names):
        if country := names.get(word):
            second = bool(found) and found[0].country != country
            found.append(Spelling(country, word, second or previous in _HOST_WORDS))
        previous = word
    return found


def _known_words(account: str, names: Mapping[str, str]) -> Iterator[str]:
    """The countries, offices and host words in a handle, and "" for each letter between them."""
    words = [folded(word) for word in _WORD.findall(account[:_LONGEST_HANDLE])]
    letters, breaks = "".join(words), set(accumulate(map(len, words), initial=0))

    def candidates(start: int) -> Iterator[str]:
        ends = range(min(len(letters), start + _LONGEST_NAME), start + 1, -1)
        pieces = (letters[start:end] for end in ends)
        return (p for p in pieces if p in names or p in _OFFICES or p in _HOST_WORDS)

    def stands_alone(word: str, start: int) -> bool:
        """Whether it is a word, and no part of a name. The shorter it is, the more that takes."""
        end = start + len(word)
        if word in _OFFICES or len(word) > SHORT_FORM + 1:
            return True
        if len(word) > SHORT_FORM:
            return word in _HOST_WORDS or start in breaks or end in breaks
        if word in _HOST_WORDS:
            return start in breaks and end < len(letters)
        following = (w for w in candidates(end) if w in names or end + len(w) < len(letters))
        return start in breaks and (
            end in breaks
            or letters.startswith(_OFFICES, end)
            or any(w in _HOST_WORDS or len(w) >= SHORT_FORM for w in following)
            or (len(word) > 2 and letters.endswith(("emb", "embajada"), 0, start))
        )

    at = 0
    while at < len(letters):
        word = next((word for word in candidates(at) if stands_alone(word, at)), "")
        yield word
        at += len(word) or 1
        if word:
            breaks.add(at)
