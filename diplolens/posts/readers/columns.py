"""Recognising columns by their usual English and Spanish names."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from diplolens.codebook.schema import folded
from diplolens.errors import DiplolensError
from diplolens.posts.readers.record import Layout

# For each field, names in order of preference. Those in one string rank the same.
_NAMES = {
    "text": (
        "text texto fulltext textocompleto tweettext posttext textodeltuit textodeltweet content "
        "contenido body cuerpo message mensaje tweet tuit post publicacion rawcontent",
    ),
    "id": (
        "idstr",
        "id identificador",
        "tweetid statusid postid messageid iddeltuit iddeltweet uri",
    ),
    "actor": ("actor", "country pais"),
    "account": (
        "account cuenta",
        "screenname handle authorusername authorhandle userscreenname",
        "username nombredeusuario usuario",
        "author autor user",
    ),
    "kind": ("tweettype posttype tipodetuit tipodetweet tipodepublicacion", "type tipo"),
    "language": ("language lang idioma lengua languageguess",),
    "time": ("createdat utc timestamp datetime fechayhora", "date fecha", "time"),
    "link": ("statusurl tweeturl posturl permalink", "link enlace url"),
    "repost": ("isretweet isrepost repost esretuit",),
    "quote": ("isquote isquotetweet",),
    "reply": ("isreply",),
}
_RANKS = {
    name: (field, rank)
    for field, tiers in _NAMES.items()
    for rank, tier in enumerate(tiers)
    for name in tier.split()
}
_LABEL_NAMES = {"propaganda", "techniques", "narratives"}


def _chosen(layout: Layout) -> dict[str, str | None]:
    return {
        "text": layout.text_column,
        "id": layout.id_column,
        "actor": layout.actor_column,
        "account": layout.account_column,
    }


def familiar(cells: Iterable[str], layout: Layout) -> int:
    """How many of these cells look like names of columns."""
    known = _RANKS.keys() | _LABEL_NAMES | {folded(n) for n in _chosen(layout).values() if n}
    return len({folded(cell) for cell in cells if len(cell) < 100} & known)


@lru_cache(maxsize=256)
def recognise(names: Sequence[str], layout: Layout) -> dict[str, str]:
    """The column for each field that has one. An option of "" says that there is none."""
    chosen, found = _chosen(layout), {}
    for field in _NAMES:
        if (wanted := chosen.get(field)) is None:
            candidates = _best(field, [name for name in names if name not in chosen.values()])
        else:
            alike = [name for name in names if wanted and folded(name) == folded(wanted)]
            candidates = [wanted] if wanted in names else alike
        if len(candidates) > 1 and field in chosen:
            raise DiplolensError(
                f"More than one column could be the {field}: {', '.join(map(repr, candidates))}. "
                f"Choose with --{field}-column."
            )
        if candidates:
            found[field] = candidates[0]
    return found


def unmet(found: Iterable[str], layout: Layout) -> list[str]:
    """The columns that an option names, and the file does not have."""
    return [name for field, name in _chosen(layout).items() if name and field not in found]


def _best(field: str, names: list[str]) -> list[str]:
    keys = {name: folded(name) for name in names}
    # X's own `text` is a shortened copy of `full_text`, and rtweet's `country` is a geotag.
    ignored = {"text"} if "fulltext" in keys.values() else set()
    ignored |= {"country"} if {"placename", "placefullname"} & {*keys.values()} else set()
    ranks = {
        name: _RANKS[key][1]
        for name, key in keys.items()
        if key not in ignored and _RANKS.get(key, ("",))[0] == field
    }
    return [name for name, rank in ranks.items() if rank == min(ranks.values())]
