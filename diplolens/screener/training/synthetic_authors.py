"""Accounts of other countries, made from the actors' own by swapping the country.

Real posts of other countries are few and mostly by leaders. These add embassies and ministries,
among them those that are posted to one of the actors and name it all the time.
"""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from diplolens.codebook.schema import folded
from diplolens.posts.post import Post, spelt
from diplolens.posts.text import plain
from diplolens.screener.authors.countries import Countries
from diplolens.screener.authors.handles import spellings
from diplolens.screener.training.countries import country_names, flag

_WORD = re.compile(r"@?\w+")
_LANGUAGES = ("en", "es", "fr", "ru")
_OFFICES = ("amb", "ambassador", "emb", "embassy", "embajada", "embajador", "consul", "mfa", "gov")
_TELLTALE_SHARE, _TELLTALE_COUNT = 0.8, 3
_ABOUT_AN_ACTOR = 0.6
_DROPPED = 0.6
_MOST_POSTS = 64


class Account(NamedTuple):
    name: str | None
    country: str
    posts: list[Post]


class SyntheticAuthors:
    def __init__(self, accounts: Sequence[Account], countries: Countries, seed: int) -> None:
        """`accounts` are those of the actors."""
        self._countries, self._rng = countries, random.Random(seed)
        self._names = {language: country_names(language) for language in _LANGUAGES}
        self._codes = {name: code for code, name in self._names["en"].items()}
        self._in_handles = defaultdict(list)
        for letters, country in countries.in_handles.items():
            self._in_handles[country].append(letters)
        counts = defaultdict[str, Counter[str]](Counter)
        for account in accounts:
            for post in account.posts:
                counts[account.country].update(set(_WORD.findall(plain(post.text))))
        self._hosts = sorted(counts.keys() & self._codes.keys())
        self._others = sorted(self._codes.keys() - counts.keys())
        overall = sum(counts.values(), Counter[str]())
        # Leaders, cities and accounts that only this actor names would give the swap away.
        self._telltales = {
            country: {
                word
                for word, count in own.items()
                if not word.islower() or word.startswith("@")
                if count >= max(_TELLTALE_COUNT, _TELLTALE_SHARE * overall[word])
            }
            for country, own in counts.items()
        }

    def account(self, real: Account) -> Account:
        """It has only the posts that name their own country, and a handle only if that does."""
        swaps = {real.country: self._rng.choice(self._others)}
        found = spellings(spelt(real.name or ""), self._countries.in_handles)
        named = Counter(
            mention.country
            for post in real.posts[:_MOST_POSTS]
            for mention in self._countries.mentions(plain(post.text))
        )
        topics = [*(s.country for s in found if s.host), *(c for c, _ in named.most_common())]
        topic = next((country for country in topics if country != real.country), None)
        if topic and real.country in self._hosts and self._rng.random() < _ABOUT_AN_ACTOR:
            swaps[topic] = self._rng.choice([real.country, self._rng.choice(self._hosts)])
        name = folded(spelt(real.name or ""))
        for spelling in found:
            if country := swaps.get(spelling.country):
                name = name.replace(spelling.letters, self._spelling(country, spelling.letters), 1)
        posts = [self._post(post, real.country, swaps) for post in real.posts[:_MOST_POSTS]]
        spells_its_own = any(s.country == real.country for s in found)
        return Account(
            name if spells_its_own else None, swaps[real.country], [*filter(None, posts)]
        )

    def personal_handle(self, personal: Sequence[str]) -> str:
        """A handle like a person's or an office's, which says nothing about a country."""
        rng = self._rng
        parts = [name[rng.randrange(len(name)) :][:3] for name in rng.choices(personal, k=3)]
        parts.insert(rng.choice([0, 3]), rng.choice(_OFFICES) if rng.random() < 0.5 else "")
        return "".join(parts)

    def _spelling(self, country: str, replaced: str) -> str:
        short_forms = [name for name in self._in_handles[country] if len(name) <= len(replaced)]
        use_short = short_forms and len(replaced) <= 3 and self._rng.random() < 0.5
        return self._rng.choice(short_forms) if use_short else folded(country)

    def _post(self, post: Post, own: str, swaps: Mapping[str, str]) -> Post | None:
        text, names = plain(post.text), self._names.get(post.language or "en")
        mentions = [m for m in self._countries.mentions(text) if m.country in swaps]
        if not names or not any(mention.country == own for mention in mentions):
            return None
        pieces, at = [], 0
        for country, start, end, _ in mentions:
            code = self._codes[swaps[country]]
            is_flag = not text[start].isalpha() and text[start] != "@"
            pieces += [self._without_telltales(text[at:start], own)]
            pieces += [flag(code) if is_flag else names[code]]
            at = end
        return replace(post, text="".join(pieces) + self._without_telltales(text[at:], own))

    def _without_telltales(self, text: str, country: str) -> str:
        """Some stay, as other countries also talk about an actor's leaders and cities."""
        telltales = self._telltales[country] if self._rng.random() < _DROPPED else ()
        return _WORD.sub(lambda word: "" if word[0] in telltales else word[0], text)
