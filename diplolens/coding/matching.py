"""Finding the post that a sheet's row is about, after a spreadsheet has changed its cells."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from functools import cached_property

from diplolens.posts.formulas import unguarded
from diplolens.posts.identity import identity, same_text
from diplolens.posts.post import handle
from diplolens.runs.store.catalogue import Catalogue, Entry

_SCIENTIFIC = re.compile(r"-?\d(?:[.,](\d+))?e\+?\d+", re.IGNORECASE)
_DATE = re.compile(r"\w{1,4}[-/.]\w{1,4}(?:[-/.]\d{1,4})?(?:[T ][\d:]+)?")
_TAKEN_FOR_A_DATE = re.compile(r"\d{1,4}(?:[-/.]\d{1,4}){1,2}")
_NOT_ASCII = re.compile(r"[^\x00-\x3e\x40-\x7f]+")
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]|_x00[01][0-9A-F]_")
_GARBLED = re.compile("[?\ufffdÂ-Ùâ-é]")
_KEPT_DIGITS = 15
_ALIKE = 0.8
_COMPARED = 1000
"""Characters. Texts are looked up by their starts, as a cell cannot hold the longest."""


class NoMatch(Exception):
    """The message says why."""


class Matcher:
    def __init__(self, catalogue: Catalogue) -> None:
        self._entries, self._codebook = catalogue.entries, catalogue.run.codebook
        self._by_id = self._index(lambda entry: entry.id.strip())

    def _index(self, key: Callable[[Entry], str]) -> dict[str, list[Entry]]:
        index = defaultdict(list)
        for entry in self._entries:
            index[key(entry)].append(entry)
        return index

    @cached_property
    def _by_text(self) -> dict[str, list[Entry]]:
        return self._index(lambda entry: identity(entry.text)[:_COMPARED])

    @cached_property
    def _by_outline(self) -> dict[str, list[Entry]]:
        return self._index(lambda entry: _outline(entry.text))

    def find(self, fields: Mapping[str, str]) -> Entry:
        """By the row's id and text. Its actor, account and time tell copies apart."""
        id_, text, actor, account, time = (
            unguarded(fields.get(name, "").strip())
            for name in ("id", "text", "actor", "account", "time")
        )
        found = self._with_text(id_, text) if text else self._with_id(id_)
        tests: list[Callable[[Entry], bool]] = [
            lambda e: same_text(e.text, text),
            lambda e: handle(e.account or "") == handle(account),
            lambda e: e.actor == self._codebook.actor_named(actor),
            lambda e: e.time == time,
            lambda e: e.text == text,
            lambda e: e.id == id_,
        ]
        for test in tests:
            found = [*filter(test, found)] or found
        if len({entry.post for entry in found}) > 1:
            ids = ", ".join(entry.id for entry in found[:5])
            raise NoMatch(f"it could be any of the posts {ids}. Restore its id and text")
        return found[0]

    def _with_id(self, id_: str) -> list[Entry]:
        if not id_:
            raise NoMatch("it has codes, but neither an id nor a text")
        found = self._by_id.get(id_)
        if _is_rounded(id_) and not found:
            raise NoMatch(f"a spreadsheet may have rounded the id {id_}. Keep the text column")
        if not found:
            raise NoMatch(f"no post of the run has the id {id_}")
        return found

    def _with_text(self, id_: str, text: str) -> list[Entry]:
        named = self._by_id.get(id_, [])
        found = [entry for entry in named if same_text(entry.text, text)]
        if found and not _is_rounded(id_):
            return found
        copies = self._by_text.get(identity(text)[:_COMPARED], [])
        if found := found + [entry for entry in copies if _may_be(id_, entry)]:
            return found
        if copies:
            raise NoMatch(
                f"its id is {id_}, but its text is that of {copies[0].id}. Was one column sorted "
                "alone? If the texts are beside the right codes, delete the id column"
            )
        found = [entry for entry in named if _is_edited(entry.text, text)]
        outlined = self._by_outline.get(_outline(text), []) if _GARBLED.search(text) else []
        if found := found or [entry for entry in outlined if id_ and _is_form_of(id_, entry.id)]:
            return found
        cause = f"the post {id_} has another text" if named else f"no post has the id {id_!r}"
        raise NoMatch(f"{cause} in the run, and none has the text “{' '.join(text[:40].split())}”")


def _outline(text: str) -> str:
    """What is left of a text that was opened or saved in the wrong encoding."""
    return " ".join(_NOT_ASCII.sub("?", _CONTROL.sub("", text)).split())[:_COMPARED]


def _is_edited(original: str, text: str) -> bool:
    return SequenceMatcher(None, original[:_COMPARED], text[:_COMPARED], False).ratio() >= _ALIKE


def _is_rounded(id_: str) -> bool:
    padded = id_.isdecimal() and len(id_.rstrip("0")) <= _KEPT_DIGITS < len(id_)
    return padded or bool(_SCIENTIFIC.fullmatch(id_))


def _may_be(id_: str, entry: Entry) -> bool:
    """A row's number, which stands in for a missing id, changes when the input does."""
    numbered = entry.id == str(entry.position) and id_.isdecimal()
    return not id_ or numbered or _is_form_of(id_, entry.id)


def _is_form_of(given: str, id_: str) -> bool:
    """Whether a spreadsheet may have made `given` of the id, taking it for a number or a date."""
    if given == id_ or (_DATE.fullmatch(given) and _TAKEN_FOR_A_DATE.fullmatch(id_)):
        return True
    if scientific := _SCIENTIFIC.fullmatch(given):
        number, digits = given.replace(",", "."), 1 + len(scientific[1] or "")
    else:
        number, digits = re.sub(r"[,.\s'](?=\d{3}(?!\d))|[.,]0{1,2}$", "", given), _KEPT_DIGITS
    try:
        return math.isclose(
            float(number), float(id_), rel_tol=10 ** (1 - min(digits, _KEPT_DIGITS))
        )
    except ValueError:
        return False
