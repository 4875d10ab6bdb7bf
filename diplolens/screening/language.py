"""Detecting a post's language."""

import re

import py3langid

from diplolens.signals.text import plain

_NO_LANGUAGE = re.compile(r"@\w+|[\W\d_]")


def language_of(text: str) -> str | None:
    """An ISO 639 code, or None if the post has no words."""
    words = " ".join(_NO_LANGUAGE.sub(" ", plain(text[:2000])).lower().split())
    return str(py3langid.classify(words)[0]) if words else None
