"""Finding a post's fields: by an option, by a platform's entry, or by a column's usual name."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.readers import markup, platforms
from diplolens.posts.readers.paths import flattened
from diplolens.posts.readers.record import Cell, Layout, Record

_COUNTRY = "country pais страна 国家"
_AUTHORS = ("author", "user", "account", "owner", "from", "sender", "channel", "chat")
# For each field, names in order of preference. Those in one string rank the same.
_NAMES = {
    "text": (
        "text texto fulltext textocompleto tweettext posttext textodeltuit textodeltweet content "
        "contenido body cuerpo message mensaje tweet tuit publicacion rawcontent",
        "post",
        "正文 微博正文 微博内容 全文 текст текстпоста текстсообщения",
        "内容 文本 сообщение содержание",
        "tweetcontent postcontent messagetext statustext textcontent contenttext textoriginal",
        "caption",
    ),
    "id": (
        "idstr",
        "id identificador",
        "tweetid statusid postid messageid iddeltuit iddeltweet uri",
        "微博id idпоста idсообщения",
    ),
    "actor": ("actor", _COUNTRY),
    "account": (
        "account cuenta",
        "screenname handle authorusername authorhandle userscreenname",
        "userusername userhandle useracct",
        "username nombredeusuario usuario",
        "author autor user",
        "twitterhandle twitterscreenname fromusername fromuser",
        *(
            f"{author}{name}"
            for name in ("screenname", "username", "handle", "acct")
            for author in _AUTHORS
        ),
        *("用户昵称", "用户名", "账号", "作者", "昵称", "аккаунт", "автор", "канал"),
        *(f"{author}name" for author in (*_AUTHORS, "page")),
        "channel",
    ),
    "kind": ("tweettype posttype tipodetuit tipodetweet tipodepublicacion", "type tipo"),
    "language": (
        "language lang idioma lengua languageguess",
        "tweetlanguage postlanguage 语言 язык",
    ),
    "time": (
        "createdat utc timestamp datetime fechayhora",
        "timestamputc createdutc dateunixtime 完整日期 发布时间 датаивремя датапубликации",
        "date fecha",
        "publishedat publishdate publisheddate publicationdate published pubdate postedat postdate "
        "createdtime creationtime createtime created tweettime tweetdate tweetcreatedat "
        "posttime fechadepublicacion 日期 дата",
        "time 时间 время",
    ),
    "link": ("statusurl tweeturl posturl permalink", "link enlace url", "链接 ссылка"),
    "repost": ("isretweet isrepost repost esretuit", "isforward 是否转发 репост"),
    "quote": ("isquote isquotetweet", "isquotestatus"),
    "reply": ("isreply",),
}
FIELDS = tuple(_NAMES)
_RANKS = {
    folded(name): (field, rank)
    for field, tiers in reversed(_NAMES.items())
    for rank, tier in reversed(list(enumerate(tiers)))
    for name in tier.split()
}
_UNAMBIGUOUS = ("text", "id", "actor", "account")
_COUNTRIES = {folded(name) for name in _COUNTRY.split()}
_GEOGRAPHY = re.compile(
    r"(user|author|geo)?(place(full)?(name)?|location|city|continent|(sub)?region|state|province"
    r"|lat(itude)?|lon(gitude)?|lng|geo|coordinates|countrycode|iso2)|embassy|embajada"
    r"|(home|origin|sender|sending|source)(country|state)|countryoforigin|paisdeorigen"
    r"|ciudad|ubicacion|lugar|continente|provincia|город|регион|位置|发布位置|城市|省份"
)
"""Beside one of these, a column called country may be a location or a host country."""
_NOT_THE_POST = re.compile(
    "quot|repl|retweet|repost|parent|embed|link|attach|media|card|user|author|error", re.IGNORECASE
)
"""A text under such a key is that of something else."""
_TYPE_KEY = re.compile(r"\.(\$\w+|rendered)$")
"""The last key of MongoDB's `created_at.$date`, or of WordPress's `content.rendered`."""
_PADDED_NUMBER = re.compile(r'(?:=?"(\d+)"|\t?(\d+))\s*')
"""As exporters write an id that a spreadsheet should not round."""
_LABEL_NAMES = {"propaganda", "techniques", "narratives"}


def fields_of(record: Record, layout: Layout) -> dict[str, Cell]:
    """The column and the value of each field that the record has, with the text as plain text."""
    cells, export = record.cells, record.export
    if export:
        given = export.fields
        columns = recognise(tuple(cells), layout, frozenset(given), export.ignored)
    else:
        given = {}
        if dict in map(type, cells.values()):
            cells = flattened(cells)
        columns = recognise(tuple(cells), layout)
    fields = {field: (column, cells[column]) for field, column in columns.items()}
    if own := fields.get("text"):
        fields["text"] = own[0], plain_text(own[1])
    for field, cell in given.items():
        if field not in layout.chosen or columns.get(field) == cell[0]:
            fields[field] = cell
    if own := fields.get("id"):
        fields["id"] = own[0], plain_id(own[1])
    return fields


def plain_text(text: Any) -> Any:
    return markup.from_html(text) if isinstance(text, str) and markup.is_html(text) else text


def plain_id(id_: Any) -> Any:
    if isinstance(id_, str) and not id_.isalnum() and (number := _PADDED_NUMBER.fullmatch(id_)):
        return number[1] or number[2]
    return id_


@lru_cache(maxsize=256)
def recognise(
    names: Sequence[str],
    layout: Layout,
    found: frozenset[str] = frozenset(),
    ignored: frozenset[str] = frozenset(),
) -> dict[str, str]:
    """The column for each field: the one that an option names, or one with a usual name.

    Usual names are not looked for among `ignored` columns, nor for fields already `found`.
    """
    chosen, columns = layout.chosen, {}
    free = [name for name in names if name not in chosen.values()]
    best = _best_named(free, ignored, chosen.get("text"))
    for field in FIELDS:
        if (wanted := chosen.get(field)) is None:
            candidates = [] if field in found else best.get(field, [])
        else:
            alike = [name for name in names if wanted and folded(name) == folded(wanted)]
            candidates = [wanted] if wanted in names else alike
        if len(candidates) > 1 and field in _UNAMBIGUOUS:
            listed = ", ".join(repr(name[:40]) for name in candidates[:10])
            raise DiplolensError(
                f"More than one column could be the {field}: {listed}. "
                f"Choose with --{field}-column."
            )
        if candidates:
            columns[field] = candidates[0]
    return columns


def _best_named(
    names: list[str], ignored: frozenset[str], text: str | None
) -> dict[str, list[str]]:
    """For each field, the columns that have its best-ranked name."""
    paths = {name: _TYPE_KEY.sub("", name) for name in names}
    wrapper = _wrapper(paths.values(), text)
    keys = {name: folded(path.removeprefix(wrapper)) for name, path in paths.items()}
    # X's own `text` is a shortened copy of `full_text`.
    unused = {"text"} if "fulltext" in keys.values() else set()
    unused |= _COUNTRIES if any(map(_GEOGRAPHY.fullmatch, keys.values())) else set()
    ranked: dict[str, dict[tuple[bool, int, bool], list[str]]] = {}
    for name, key in keys.items():
        if key in _RANKS and key not in unused and name not in ignored:
            field, rank = _RANKS[key]
            # What stands beside the text is the post's own. A database's `_id` is not.
            order = not name.startswith(wrapper), rank, name.startswith("_")
            ranked.setdefault(field, {}).setdefault(order, []).append(name)
    return {field: orders[min(orders)] for field, orders in ranked.items()}


def _wrapper(paths: Iterable[str], text: str | None) -> str:
    """The path of the outermost object that holds a text, with its last dot, or ""."""
    if text:
        return text[: text.rfind(".") + 1]
    parents = [
        parent + dot
        for parent, dot, key in (path.rpartition(".") for path in paths)
        if _field_of(key) == "text" and not _NOT_THE_POST.search(parent)
    ]
    return min(parents, key=lambda parent: parent.count("."), default="")


def _field_of(name: str) -> str | None:
    return _RANKS.get(folded(name), (None,))[0]


@lru_cache(maxsize=256)
def fields_named(names: Sequence[str], layout: Layout) -> frozenset[str]:
    """The fields for which one of these names is usual, or starts the path that an option gives."""
    starts: Mapping[str, str] = {
        folded(start): field
        for field, path in layout.chosen.items()
        for start in (path, path.partition(".")[0])
    }
    return frozenset(filter(None, (starts.get(folded(n)) or _field_of(n) for n in names)))


def familiar(cells: Iterable[str], layout: Layout) -> int:
    """How many of these cells look like names of columns."""
    chosen = {folded(name) for name in layout.chosen.values() if name}
    known = _RANKS.keys() | _LABEL_NAMES | platforms.column_names() | chosen
    return len({folded(cell) for cell in set(cells) if len(cell) < 100} & known)


def is_country(name: str) -> bool:
    return folded(name) in _COUNTRIES
