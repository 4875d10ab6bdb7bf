"""Posts and handles of other countries, made from the actors' own by swapping the country.

Labelled data has only the codebook's actors, so without these every author would be one of them.
"""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from babel import Locale

from diplolens.codebook.schema import Actor, folded

_WORD = re.compile(r"@?\w+")
_NOT_COUNTRIES = ("EZ", "QO", "UN", "XA", "XB", "ZZ")
_OFFICES = ("amb", "ambassador", "emb", "embassy", "embajada", "embajador", "consul", "mfa", "gov")
_TELLTALE_SHARE, _TELLTALE_COUNT = 0.8, 3


class _Country(NamedTuple):
    code: str
    name: str


def _flag(code: str) -> str:
    return "".join(chr(0x1F1E6 + ord(letter) - ord("A")) for letter in code.upper())


def _mentions(actor: Actor) -> re.Pattern[str]:
    """Its names and adjectives, and its initials with or without full stops."""
    names = sorted(
        {actor.id, actor.name, *actor.aliases, *actor.stems}, key=lambda name: (-len(name), name)
    )
    long = [rf"(?i:{re.escape(name)}\w{{0,3}})" for name in names if len(folded(name)) > 4]
    short = [
        r"(?:\. ?)?".join(folded(name).upper()) + r"\.?" for name in names if len(folded(name)) <= 4
    ]
    return re.compile(rf"(?<![\w@])(?:{'|'.join(long + short)})(?!\w)")


class SyntheticAuthors:
    def __init__(
        self, actors: Sequence[Actor], texts: Mapping[str, Sequence[str]], seed: int
    ) -> None:
        self._actors, self._rng = {actor.id: actor for actor in actors}, random.Random(seed)
        self._mentions = {actor.id: _mentions(actor) for actor in actors}
        taken = {*_NOT_COUNTRIES, *(region for actor in actors for region in actor.regions)}
        self._countries = {
            language: [
                _Country(code, name)
                for code, name in sorted(Locale(language).territories.items())
                if code.isalpha() and code not in taken and len(name) < 16
            ]
            for language in ("en", "es")
        }
        counts = {
            actor: Counter(w for text in own for w in set(_WORD.findall(text)))
            for actor, own in texts.items()
        }
        overall = sum(counts.values(), Counter[str]())
        # Leaders, cities and accounts that only this actor names would give the swap away.
        self._telltales = {
            actor: {
                word
                for word, count in own.items()
                if not word.islower() or word.startswith("@")
                if count >= max(_TELLTALE_COUNT, _TELLTALE_SHARE * overall[word])
            }
            for actor, own in counts.items()
        }

    def _country(self, language: str | None) -> _Country:
        return self._rng.choice(self._countries.get(language or "en", self._countries["en"]))

    def post(self, text: str, actor: str, language: str | None) -> str | None:
        """None if the post does not name its own country, as it then shows nothing."""
        country = self._country(language)
        swapped, count = self._mentions[actor].subn(country.name, text)
        for region in self._actors[actor].regions:
            swapped = swapped.replace(_flag(region), _flag(country.code))
        swapped = _WORD.sub(
            lambda word: "" if word[0] in self._telltales[actor] else word[0], swapped
        )
        return " ".join(swapped.split()) if count else None

    def nobody(self, personal: Sequence[str]) -> str:
        """A handle like a person's or an office's, which says nothing about a country."""
        rng = self._rng
        parts = [name[rng.randrange(len(name)) :][:3] for name in rng.choices(personal, k=3)]
        parts.insert(rng.choice([0, 3]), rng.choice(_OFFICES) if rng.random() < 0.5 else "")
        return "".join(parts)

    def handle(self, handle: str, stem: re.Match[str]) -> str:
        """An embassy's handle gets another country, and at times one of the actors as its host."""
        rng = self._rng
        country = self._country(rng.choice(["en", "es"]))
        name = folded(country.name)
        name = (
            name if rng.random() < 0.75 else rng.choice([name[:3], name[:4], country.code.lower()])
        )
        if rng.random() < 0.3:
            return "".join(rng.sample([name, rng.choice(_OFFICES)], 2))
        rest = handle[stem.end() :]
        if (joint := re.match(r"(in|en|emb(assy)?)(?=\w{3})", rest)) and rng.random() < 0.3:
            host = rng.choice(list(self._actors.values()))
            rest = joint[0] + folded(rng.choice(host.stems or (host.name,)))
        return handle[: stem.start()] + name + rest

    def stem(self, handle: str, actor: str) -> re.Match[str] | None:
        stems = map(folded, self._actors[actor].stems or (self._actors[actor].name,))
        return re.search("|".join(s if len(s) > 2 else f"^{s}|{s}$" for s in stems), handle)
