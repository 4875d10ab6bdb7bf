"""From records to the rows that are labelled."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import Kind, Post, Row, handle
from diplolens.posts.readers.columns import recognise, unmet
from diplolens.posts.readers.record import (
    MOST_CHARACTERS,
    Layout,
    Record,
    as_flag,
    as_text,
    jsonable,
)
from diplolens.posts.readers.sources import Source, name_of, records

LEFT_OUT = "a repost, left out as asked"

_log = logging.getLogger(__name__)
_KIND_WORDS: dict[Kind, str] = {
    "repost": "repost retweet retweeted rt retuit forward",
    "quote": "quote quoted quotetweet cita citado",
    "reply": "reply repliedto respuesta",
}
_KINDS = {word: kind for kind, words in _KIND_WORDS.items() for word in words.split()}
_LANGUAGES = {
    "english": "en",
    "ingles": "en",
    "eng": "en",
    "spanish": "es",
    "espanol": "es",
    "spa": "es",
}
_BLANKS = {"", "na", "nan", "null", "none", "unknown", "desconocido"}
_UNDETERMINED = re.compile(r"und|zxx|art|q[a-t][a-z]")
_REPOST = re.compile(r"RT @\w+: ")


def read_rows(sources: Iterable[Source], layout: Layout) -> Iterator[Row]:
    """Every row of every source. A bad one says why it is skipped, and none usable is an error."""
    return (row for row, _ in read_with_records(sources, layout))


def read_with_records(sources: Iterable[Source], layout: Layout) -> Iterator[tuple[Row, Record]]:
    position = 0
    for source in sources:
        name, usable, problem = name_of(source), False, "it has no rows"
        seen: dict[str, str] = {}
        absent = set(layout.context_columns)
        for count, record in enumerate(records(source, layout)):
            columns = recognise(tuple(record.cells), layout)
            if "text" in columns and not columns.items() <= seen.items():
                seen |= columns
                _log.info(
                    "%s: taking %s.", name, ", ".join(f"{f} from {c!r}" for f, c in seen.items())
                )
            position += 1
            fault = record.error or _fault(record, columns)
            if fault and not count:
                problem = f"{record.where}: {fault}"
            row = _row(record, columns, str(position), layout)
            absent -= record.cells.keys()
            if fault:
                row = row._replace(skipped=f"{name}, {record.where}: {fault}")
            elif row.post.kind == "repost" and not layout.reposts:
                row = row._replace(skipped=LEFT_OUT)
            usable = usable or not fault
            yield row, record
        if not usable:
            raise DiplolensError(f"{name} has no usable row ({problem}).")
        if missing := unmet(seen, layout) + sorted(absent):
            raise DiplolensError(f"{name} has no column {missing[0]!r}.")


def row_of(cells: Mapping[str, str | None]) -> Row:
    """One post that was given directly, under our own names for its fields."""
    record, columns = Record("", jsonable(cells)), {name: name for name in cells}
    if fault := _fault(record, columns):
        raise DiplolensError(f"The post cannot be labelled: {fault}.")
    return _row(record, columns, "1", Layout())


def _fault(record: Record, columns: Mapping[str, str]) -> str | None:
    if "text" not in columns:
        names = ", ".join(repr(name[:40]) for name in list(record.cells)[:30])
        return f"no text among the columns {names}; name one with --text-column"
    text = record.cells[columns["text"]]
    if isinstance(text, list | dict | bool):
        return "its text is not a string"
    if not (text := as_text(text) or "").strip():
        return "its text is empty"
    if len(text) > MOST_CHARACTERS:
        return f"its text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}"
    return None


def _row(record: Record, columns: Mapping[str, str], number: str, layout: Layout) -> Row:
    cells = {field: record.cells[column] for field, column in columns.items()}
    given = {field: value for field, cell in cells.items() if (value := _given(field, cell))}
    text = as_text(cells.get("text")) or ""
    country, account = given.get("actor"), given.get("account")
    kinds = [kind for kind in _KIND_WORDS if kind in given and as_flag(given[kind])]
    kind = kinds[0] if kinds else _kind(given.get("kind", ""))
    post = Post(
        text=text,
        country=country,
        account=None if country else account,
        kind=kind or ("repost" if "kind" not in given and _REPOST.match(text) else None),
        language=_language(given.get("language", "")),
        context="; ".join(
            f"{name}: {as_text(record.cells.get(name)) or ''}" for name in layout.context_columns
        )
        or None,
    )
    ours = columns.get("id"), columns.get("text")
    others = {name: value for name, value in record.cells.items() if name not in ours}
    id_ = as_text(cells.get("id")) or number
    tweet = as_text(record.cells.get("tweet_id")) or ""
    link = given.get("link") or (f"https://x.com/i/status/{tweet}" if tweet.isdecimal() else None)
    return Row(id_, post, None, account, given.get("time"), link, others)


def _given(field: str, cell: object) -> str | None:
    if field in ("id", "text") or isinstance(cell, list | dict):
        return None
    value = (as_text(cell) or "").strip()
    return (
        None if value.casefold() in _BLANKS or value in ("N/A", "n/a", "#N/A", "-", "?") else value
    )


@lru_cache(maxsize=256)
def _kind(word: str) -> Kind | None:
    return _KINDS.get(folded(word))


@lru_cache(maxsize=256)
def _language(name: str) -> str | None:
    code = folded(re.split("[-_]", name)[0])
    code = _LANGUAGES.get(code, code)
    return code if code and not _UNDETERMINED.fullmatch(code) else None


def read_accounts(source: Source) -> dict[str, str]:
    """The user's own list: for each handle, whom it speaks for."""
    accounts: dict[str, str] = {}
    for where, cells, error in records(source, Layout()):
        columns = recognise(tuple(cells), Layout())
        account, actor = (
            as_text(cells.get(columns.get(field, ""))) for field in ("account", "actor")
        )
        if error or not account or not actor:
            cause = error or "it needs an account and an actor, in columns of those names"
            raise DiplolensError(f"{name_of(source)}, {where}: {cause}.")
        if folded(accounts.setdefault(handle(account), actor)) != folded(actor):
            raise DiplolensError(
                f"{name_of(source)}, {where}: {account} is listed with two actors."
            )
    return accounts
