"""The countries' names, and finding them in a text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple, Self

from diplolens.codebook.schema import Actor, folded
from diplolens.screener.authors.handles import spellings
from diplolens.storage.stored import Stored

_TOKEN = re.compile(
    r"[\U0001F1E6-\U0001F1FF]{2}|[\u3040-\u9fff]|@\w+|(?:[A-Z]{1,2}\. ?){1,2}[A-Z]{1,2}\b\.?"
    r"|[^\W\u3040-\u9fff]+|\S"
)
"""A flag, a Chinese or Japanese character, a handle, initials with stops, a word, or a sign."""
_ENDING = re.compile(
    r"(?:i?an[oa]?s?|ien(?:ne)?s?|enses?|ese|[aeiouy]+s?|[иі]?й?ськ\w+|и?й?ск\w+|[аеиійоуыюяєї]+м?)$"
)
_SHORTEST_STEM = 5
_CONTEXT_TOKENS = 3


class Mention(NamedTuple):
    country: str
    start: int
    end: int
    context: str
    """The words around it, with every country's name masked."""


def name_key(name: str) -> str:
    """A name as `Countries.names` has it."""
    return " ".join(map(_token_key, _TOKEN.findall(name)))


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str | None:
    """A word without the ending of its case or adjective, or None if too little is left."""
    left = _ENDING.sub("", word)
    return left if len(left) >= _SHORTEST_STEM and left.isalpha() else None


def _token_key(token: str) -> str:
    """Initials keep their capitals, which tell the US from us."""
    letters = token.replace(".", "").replace(" ", "") or token
    return letters if letters.isupper() and len(letters) <= 3 else letters.lower()


class Countries(Stored):
    """Each table leads to a country's English name. The EU counts as a country."""

    format: Literal[1] = 1
    names: dict[str, str]
    """Names, adjectives, capitals and flags. Those such as "latin america" lead to ""."""
    stems: dict[str, str]
    in_handles: dict[str, str]
    languages: dict[str, str]
    """For the languages that point to one country."""

    def named(self, name: str) -> str:
        """The country that goes by this name, or else the name itself."""
        return self.names.get(name_key(name)) or name

    def of_actor(self, actor: Actor) -> str:
        known = (self.names.get(name_key(name)) for name in (actor.name, *actor.aliases))
        return next(filter(None, known), actor.name)

    def including(self, actors: Sequence[Actor]) -> Self:
        """These countries, and a codebook's actors as if they were countries."""
        names, stems, in_handles = dict(self.names), dict(self.stems), dict(self.in_handles)
        sharing = Counter(map(self.of_actor, actors))
        for actor in actors:
            if sharing[country := self.of_actor(actor)] > 1:
                # Two bodies of one country, such as the Kremlin and the Duma, stay apart.
                country = names[name_key(actor.name)] = in_handles[folded(actor.name)] = actor.name
            for key in map(name_key, (actor.name, *actor.aliases)):
                names.setdefault(key, country)
                stems.setdefault(stem(key) or key, country)
            for name in (actor.name, *actor.aliases, *actor.stems):
                in_handles.setdefault(folded(name), country)
        in_handles.pop("", None)
        return type(self)(names=names, stems=stems, in_handles=in_handles, languages=self.languages)

    def mentions(self, text: str) -> list[Mention]:
        tokens = list(_TOKEN.finditer(text))
        words = [token[0] if token[0][0] == "@" else _token_key(token[0]) for token in tokens]
        found = list(self._spans(words))
        for _, first, last in found:
            words[first:last] = ["¤", *[""] * (last - first - 1)]
        mentions = []
        for country, first, last in found:
            start, end = tokens[first].start(), tokens[last - 1].end()
            kind = "§" if text[start].isalpha() else "§@" if text[start] == "@" else "§§"
            before = ["^", *words[max(0, first - _CONTEXT_TOKENS) : first]][-_CONTEXT_TOKENS:]
            context = filter(None, [*before, kind, *words[last : last + _CONTEXT_TOKENS]])
            mentions.append(Mention(country, start, end, " ".join(context)))
        return mentions

    def _spans(self, words: list[str]) -> Iterator[tuple[str, int, int]]:
        """Each country with its first and past-the-last word. The longest name wins."""
        at = 0
        while at < len(words):
            word, size = words[at], 1
            country = self.owner(word) if word[0] == "@" else self.stems.get(stem(word) or "")
            for length in range(self._longest.get(word, 0), 0, -1):
                if (name := " ".join(words[at : at + length])) in self.names:
                    country, size = self.names[name], min(length, len(words) - at)
                    break
            if country:
                yield country, at, at + size
            at += size

    def owner(self, account: str) -> str | None:
        """The country that a handle spells as its own."""
        found = spellings(account, self.in_handles)
        return next((spelling.country for spelling in found if not spelling.host), None)

    @cached_property
    def _longest(self) -> dict[str, int]:
        """For each word that begins a name, the number of words in the longest."""
        split = sorted((name.split() for name in self.names), key=len)
        return {words[0]: len(words) for words in split if words}
