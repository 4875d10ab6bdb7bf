"""What the report's page is given: a compact record of every post, and the texts of some."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook, folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import handle
from diplolens.report.dates import days
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.results import SELECTED
from diplolens.runs.store.run import Run

_LISTED_BYTES = 7_000_000
"""Of posts, before compression. The chart library takes 5 MB of the page's 15."""
_MOST_OTHER_ACTORS = 12
_FIELDS = ("day", "account", "actor", "repost", "model", "final", "sampled")


def _numbering() -> dict[Any, int]:
    return defaultdict[Hashable, int](count().__next__)


def content(run: Run, day_first: bool | None) -> dict[str, Any]:
    catalogue = Catalogue.whole(run)
    if not (entries := catalogue.shuffled()):
        raise DiplolensError("The run has no labelled post to report on.")
    sample = {entry.position for entry in catalogue.random_sample()}
    day_of, techniques = days((e.time for e in entries), day_first), run.codebook.techniques
    accounts, sets, cells = _numbering(), _numbering(), Counter[tuple[Any, ...]]()
    ids = frozenset(technique.id for technique in techniques)
    others = _other_actors(entries)

    def cell(entry: Entry) -> tuple[Any, ...]:
        model, final = entry.model.yes, catalogue.final(entry)[0].yes
        flagged = entry.propaganda if final == model else final & ids
        return (
            day_of[entry.time],
            accounts[handle(entry.account)] if entry.account else None,
            entry.actor or others.get(entry.actor_name),
            int(entry.repost),
            sets[model | {PROPAGANDA} if entry.propaganda else model],
            sets[final | {PROPAGANDA} if flagged else final],
            int(entry.position in sample),
        )

    # Rows that no chart can tell apart are counted together.
    cells.update(map(cell, entries))
    posts = [
        dict(zip(_FIELDS, cell(entry), strict=True)) | post for entry, post in _listed(run, entries)
    ]
    return {
        "labels": _labels(run.codebook, {x for own in {e.applying for e in entries} for x in own}),
        "actors": {actor.id: actor.name for actor in run.codebook.actors}
        | {name: name for name in others.values()},
        "accounts": list(accounts),
        "sets": [sorted(labels) for labels in sets],
        "cells": dict(zip(_FIELDS, zip(*cells, strict=True), strict=True), count=[*cells.values()]),
        "posts": posts,
        "about": {
            "rows": len(catalogue.entries),
            "labelled": len(entries),
            "listed": len(posts),
            "undated": sum(day_of[entry.time] is None for entry in entries),
            "reviewed": sum(map(catalogue.is_reviewed, entries)),
            "sample": len(sample),
        },
    }


def _other_actors(entries: list[Entry]) -> dict[str | None, str]:
    """The name to show for each actor outside the codebook. The smallest of many share one."""
    counts = Counter(e.actor_name for e in entries if e.actor_name and not e.actor)
    spellings, shown = dict[str, str](), dict[str | None, str]()
    for name, _ in counts.most_common():
        fits = len(spellings) < _MOST_OTHER_ACTORS
        shown[name] = spellings.setdefault(folded(name), name if fits else "Other actors")
    return shown


def _labels(codebook: Codebook, judged: set[str]) -> list[dict[str, Any]]:
    described = [(PROPAGANDA, "Any technique", "Uses at least one technique.", "propaganda", None)]
    described += [(t.id, t.name, t.description, "technique", None) for t in codebook.techniques]
    narratives = [(n.id, n.name, n.description, "narrative", n.actor) for n in codebook.narratives]
    return [
        dict(zip(("id", "name", "description", "family", "actor"), label, strict=True))
        for label in (*described, *narratives)
        if label[0] in judged
    ]


def _listed(run: Run, entries: list[Entry]) -> Iterator[tuple[Entry, dict[str, Any]]]:
    """The entries are in a random order, so those that fit are a random sample."""
    room, formatter = _LISTED_BYTES, run.formatter()
    for entry in entries:
        query = run.select(f"{SELECTED}, r.link", "WHERE r.position = :at", at=entry.position)
        *row, link = query.fetchone()
        result = formatter.result(row)
        given = (*result["techniques"], *result["narratives"])
        post = {
            "id": entry.id,
            "text": entry.text,
            "link": link if link and link.lower().startswith(("https://", "http://")) else None,
            "review": result["review"] if run.reviews else None,
            "labels": {label: round(result["probabilities"][label], 2) for label in given},
            "quotes": [
                [e["label"], e["start"], e["end"]]
                for e in result["evidence"]
                if e["label"] in given
            ],
        }
        if (room := room - len(orjson.dumps(post))) < 0:
            return
        yield entry, post
