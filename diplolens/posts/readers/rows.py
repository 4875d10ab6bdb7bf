"""From records to the rows that are labelled."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import Kind, Post, Row
from diplolens.posts.readers.columns import FIELDS, fields_of, is_country
from diplolens.posts.readers.markup import starts_as_repost
from diplolens.posts.readers.paths import flattened
from diplolens.posts.readers.record import (
    MOST_CHARACTERS,
    Cell,
    Layout,
    Record,
    as_flag,
    as_text,
    is_blank,
    jsonable,
)
from diplolens.posts.readers.sources import Source, name_of, records

LEFT_OUT = "a repost, left out as asked"

_log = logging.getLogger(__name__)
_KIND_WORDS: dict[Kind, str] = {
    "repost": "repost retweet retweeted rt retuit forward reshare reblog репост 转发",
    "quote": "quote quoted quotetweet cita citado",
    "reply": "reply repliedto respuesta",
    "document": "document",
}
_KINDS = {word: kind for kind, words in _KIND_WORDS.items() for word in words.split()}
_LANGUAGE_NAMES = {
    "en": "english ingles eng",
    "es": "spanish espanol spa",
    "ru": "russian ruso rus",
    "zh": "chinese chino zho",
    "fr": "french frances fra",
    "de": "german aleman deu",
    "pt": "portuguese portugues por",
    "ar": "arabic arabe ara",
    "uk": "ukrainian ucraniano ukr",
}
_LANGUAGES = {name: code for code, names in _LANGUAGE_NAMES.items() for name in names.split()}
_UNDETERMINED = re.compile(r"und|zxx|art|q[a-t][a-z]")


def read_rows(sources: Iterable[Source], layout: Layout) -> Iterator[Row]:
    """Every row of every source. A bad one says why it is skipped, and none usable is an error."""
    return (row for row, _ in read_with_records(sources, layout))


def read_with_records(sources: Iterable[Source], layout: Layout) -> Iterator[tuple[Row, Record]]:
    """As `read_rows`, with the record from which each row was made."""
    position = 0
    for source in sources:
        name, usable, problem = name_of(source), None, "it has no rows"
        taken: dict[str, str] = {}
        absent_fields = {field for field, column in layout.chosen.items() if column}
        absent_columns = set(layout.context_columns)
        for count, record in enumerate(records(source, layout)):
            fields = fields_of(record, layout)
            position += 1
            values = _values(fields)
            row = _row(record, fields, values, str(position), layout)
            if fault := record.error or _fault(record, fields):
                problem = problem if count else f"{record.where}: {fault}"
                row = row._replace(skipped=f"{name}, {record.where}: {fault}")
            else:
                usable = usable or record
                if not values.keys() <= taken.keys():
                    taken = {field: fields[field][0] for field in values} | taken
                if row.post.kind == "repost" and not layout.reposts:
                    row = row._replace(skipped=LEFT_OUT)
            if absent_fields or absent_columns:
                absent_fields -= fields.keys()
                absent_columns -= record.cells.keys()
            yield row, record
        if not usable:
            raise DiplolensError(f"{name} has no usable row ({problem}).")
        if missing := sorted(absent_columns | {layout.chosen[field] for field in absent_fields}):
            raise DiplolensError(f"{name} has no column {missing[0]!r}.")
        _log_columns(name, usable, taken, layout)


def _log_columns(name: str, first: Record, taken: Mapping[str, str], layout: Layout) -> None:
    """Say which columns gave values, and why one called country was not among them."""
    columns = ", ".join(f"{field} from {taken[field]!r}" for field in FIELDS if field in taken)
    _log.info(
        "%s%s: taking %s.", name, f" ({first.export.platform})" if first.export else "", columns
    )
    if "actor" not in layout.chosen and "actor" not in fields_of(first, layout):
        for column in filter(is_country, first.cells):
            _log.warning(
                "%s: %r may be a location, so it is not taken for the actor. "
                "If it says whom the author speaks for, give --actor-column %r.",
                *(name, column, column),
            )


def row_of(cells: Mapping[str, str | None]) -> Row:
    """One post that was given directly, under our own names for its fields."""
    record = Record("", jsonable(cells))
    fields = {name: (name, value) for name, value in record.cells.items()}
    if fault := _fault(record, fields):
        raise DiplolensError(f"The post cannot be labelled: {fault}.")
    return _row(record, fields, _values(fields), "1", Layout())


def _fault(record: Record, fields: Mapping[str, Cell]) -> str | None:
    """Why the record's text cannot be labelled, if it cannot."""
    if "text" not in fields:
        names = ", ".join(repr(name[:40]) for name in list(flattened(record.cells))[:30])
        return f"no text among the columns {names}; name one with --text-column"
    text = fields["text"][1]
    if isinstance(text, list | dict | bool):
        return "its text is not a string"
    if not (text := as_text(text) or "").strip():
        return "its text is empty"
    if len(text) > MOST_CHARACTERS:
        return f"its text has {len(text):,} characters, and the limit is {MOST_CHARACTERS:,}"
    return None


def _values(fields: Mapping[str, Cell]) -> dict[str, str]:
    """The fields that have a value, as text. The text and the id are kept exactly."""
    values = {}
    for field, (_, cell) in fields.items():
        if not (value := cell if isinstance(cell, str) else as_text(cell)):
            continue
        if field in ("text", "id"):
            values[field] = value
        elif not is_blank(value) and not isinstance(cell, (list, dict)):
            values[field] = value.strip()
    return values


def _row(
    record: Record,
    fields: Mapping[str, Cell],
    given: Mapping[str, str],
    number: str,
    layout: Layout,
) -> Row:
    text, country, account = given.get("text", ""), given.get("actor"), given.get("account")
    kinds = [kind for kind in _KIND_WORDS if kind in given and as_flag(given[kind])]
    kind = kinds[0] if kinds else _kind(given.get("kind", ""))
    post = Post(
        text=text,
        country=country,
        account=None if country else account,
        kind=kind or ("repost" if "kind" not in given and starts_as_repost(text) else None),
        language=_language(given.get("language", "")),
        context=_context(record, layout) if layout.context_columns else None,
    )
    others = dict(record.cells)
    for field in ("id", "text"):
        if field in fields:
            others.pop(fields[field][0], None)
    tweet = as_text(record.cells.get("tweet_id")) or ""
    link = given.get("link") or (f"https://x.com/i/status/{tweet}" if tweet.isdecimal() else None)
    return Row(given.get("id", number), post, None, account, given.get("time"), link, others)


def _context(record: Record, layout: Layout) -> str:
    cells = record.cells
    return "; ".join(f"{name}: {as_text(cells.get(name)) or ''}" for name in layout.context_columns)


@lru_cache(maxsize=256)
def _kind(word: str) -> Kind | None:
    return _KINDS.get(folded(word))


@lru_cache(maxsize=256)
def _language(name: str) -> str | None:
    code = folded(re.split("[-_ ]", name)[0])
    code = _LANGUAGES.get(code, code)
    return code if code and not _UNDETERMINED.fullmatch(code) else None
