"""`report`: putting the page together."""

import base64
import gzip
import hashlib
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import jinja2
import orjson

from diplolens.errors import DiplolensError
from diplolens.posts.text import unescaped
from diplolens.report import engine
from diplolens.report.copies import messages
from diplolens.report.dataset import Dataset
from diplolens.report.figures import ZOOM
from diplolens.report.methods import methods
from diplolens.report.writing import write_from
from diplolens.runs.store.results import SELECTED, Result

_SCRIPTS = (*engine.SHARED, "findings", "search", "posts", "page", "main")
_LISTED_BYTES = 7_000_000
"""Of posts, before compression, so that the page can be sent by mail."""


def write_report(
    run: str | Path,
    output: str | Path | None = None,
    *,
    day_first: bool | None = None,
    overwrite: bool = False,
) -> Path:
    """`day_first` is needed only where dates such as 03/04/2021 could be read either way."""
    path = Path(output) if output else Path(run).with_suffix(".html")
    if path.suffix.lower() not in (".html", ".htm", ""):
        raise DiplolensError(
            f"The report is HTML, so its name cannot be {path.name}. For a PDF, print it from a "
            "browser. For SVG, PNG or CSV, use `diplolens figure`."
        )
    return write_from(run, path, _page, day_first=day_first, overwrite=overwrite)


def _page(dataset: Dataset) -> bytes:
    posts, script = list(_listed(dataset)), engine.script(*_SCRIPTS)
    data = dataset.offered() | {"posts": posts, "messages": messages(dataset), "zoom": ZOOM}
    template = jinja2.Environment(autoescape=True).from_string(engine.asset("report.html"))
    return template.render(
        name=dataset.name,
        families={label["family"] for label in dataset.labels},
        labelled=len(dataset.entries),
        listed=len(posts),
        methods=methods(dataset),
        style=engine.asset("report.css"),
        # Encoded, so that no post can be taken for a part of the page.
        data=_base64(gzip.compress(orjson.dumps(data), 6, mtime=0)),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
    ).encode()


def _listed(dataset: Dataset) -> Iterator[dict[str, Any]]:
    """The posts in a random order, so that those that fit are a random sample."""
    run, room = dataset.run, _LISTED_BYTES
    formatter = run.formatter()
    for entry in dataset.catalogue.shuffled():
        query = run.select(f"{SELECTED}, r.link", "WHERE r.position = :at", at=entry.position)
        *row, link = query.fetchone()
        result = formatter.result(row)
        given = (*result["techniques"], *result["narratives"], *result["leaning"])
        post = {
            "row": dataset.numbers[entry.position],
            "id": entry.id,
            "text": unescaped(entry.text),
            "link": link if link and link.lower().startswith(("https://", "http://")) else None,
            "review": result["review"] if run.reviews else None,
            "labels": [(label, round(result["probabilities"][label], 2)) for label in given],
            "quotes": _marked(result),
        }
        if (room := room - len(orjson.dumps(post))) < 0:
            return
        yield post


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _marked(result: Result) -> list[tuple[str, int, int]]:
    """Each quote, and each labelled passage of a document, in offsets of the unescaped text."""
    text, spans = result["text"], [(e["label"], e["start"], e["end"]) for e in result["evidence"]]
    given = {*result["techniques"], *result["narratives"]}
    for own in result.get("passages", ()):
        labels = given.intersection(own["techniques"] + own["narratives"])
        spans += [(label, own["start"], own["end"]) for label in sorted(labels)]
    edges = sorted({0, *(edge for _, start, end in spans for edge in (start, end))})
    lengths = (len(unescaped(text[start:end])) for start, end in pairwise(edges))
    moved = dict(zip(edges, accumulate(lengths, initial=0), strict=True))
    return [(label, moved[start], moved[end]) for label, start, end in spans]
