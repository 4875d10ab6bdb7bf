"""Building the table of countries' names from the Unicode CLDR and our own additions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from unicodedata import normalize

from babel import Locale, localedata
from babel.core import get_global
from babel.languages import get_official_languages

from diplolens.codebook.schema import folded
from diplolens.screener.authors.countries import Countries, name_key, stem
from diplolens.screener.authors.handles import SHORT_FORM

_ADDITIONS = Path(__file__).with_name("countries.txt")
_TEXT_LANGUAGES = ("en", "es", "fr", "pt", "de", "it", "ru", "uk", "zh", "ar")
_HANDLE_LANGUAGES = ("en", "es", "fr")
_WIDESPREAD = ("en", "es")
"""Languages that say nothing of a diplomat's country."""


def flag(code: str) -> str:
    return "".join(chr(0x1F1E6 + ord(letter) - ord("A")) for letter in code)


def country_names(language: str) -> dict[str, str]:
    """Each country's name in that language, by its code."""
    names = Locale(language).territories
    return {code: names[code] for code, _, _ in _additions() if code in names}


def build_countries() -> Countries:
    english = country_names("en")
    names: list[tuple[str, str]] = []
    in_handles: list[tuple[str, str]] = []
    for code, others, short_forms in _additions():
        country = english.get(code, "")
        names += [(name_key(name), country) for name in others]
        if not country:
            continue
        official = [*filter(localedata.exists, get_official_languages(code, de_facto=True))]
        spoken = [flag(code), *_translations(code, (*_TEXT_LANGUAGES, *official))]
        names += [(name_key(form), country) for name in spoken for form in (name, _ascii(name))]
        spelt = _translations(code, (*_HANDLE_LANGUAGES, *official))
        spelt += [name for name in others if len(name) > SHORT_FORM + 1]
        long_forms = [name for name in map(folded, spelt) if len(name) >= SHORT_FORM]
        in_handles += [(name, country) for name in (*long_forms, *short_forms) if name.isascii()]
    likely = {tag: full.split("_")[-1] for tag, full in get_global("likely_subtags").items()}
    return Countries(
        names=_unambiguous(names) | {name: "" for name, country in names if not country},
        stems=_unambiguous((s, country) for name, country in names if (s := stem(name))),
        in_handles=_unambiguous(in_handles),
        languages={
            tag: english[code]
            for tag, code in sorted(likely.items())
            if len(tag) == 2 and code in english and tag not in _WIDESPREAD
        },
    )


def _additions() -> Iterator[tuple[str, list[str], list[str]]]:
    """Each country's code, other names and short forms."""
    for line in _ADDITIONS.read_text("utf-8").splitlines():
        if not line.startswith("#"):
            others, _, short_forms = line[3:].partition(" | ")
            yield line[:2], others.split(", "), short_forms.split()


def _translations(code: str, languages: Iterable[str]) -> list[str]:
    return [name for tag in languages if (name := Locale.parse(tag).territories.get(code))]


def _ascii(name: str) -> str:
    """Without its accents, or unchanged if it is in another script."""
    bare = normalize("NFKD", name).encode("ascii", "ignore").decode()
    return bare if len(bare) == len(name) else name


def _unambiguous(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    countries = defaultdict(set)
    for name, country in pairs:
        countries[name].add(country)
    return {name: own.pop() for name, own in sorted(countries.items()) if len(own) == 1}
