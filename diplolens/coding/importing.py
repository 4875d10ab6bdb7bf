"""`review import`: storing a coder's filled-in sheet, whole or not at all."""

import difflib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from diplolens.codebook.schema import Codebook, folded
from diplolens.coding import label_studio
from diplolens.coding.matching import Matcher, NoMatch
from diplolens.errors import DiplolensError, explained
from diplolens.posts.readers.columns import fields_of
from diplolens.posts.readers.label_columns import Blanks, Codes, LabelColumns, is_code, refuse
from diplolens.posts.readers.record import Layout, Record, as_text
from diplolens.posts.readers.sources import Source, name_of, records
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.reviews import Code, Marks, Reviews
from diplolens.runs.store.run import Run
from diplolens.runs.store.sampling import coded_sample

_log = logging.getLogger(__name__)
_MISREAD_BOM = "\ufeff".encode().decode("cp1252")
"""Before the first column's name, if a spreadsheet opened the CSV file as Western text."""
_ByPost = dict[int, dict[str, bool]]


@dataclass(frozen=True)
class Imported:
    coder: str
    posts: int
    uncoded_rows: int
    uncoded_labels: list[str]
    """Those that apply to the posts, and have no code in the file."""
    empty_as_no: int
    """Empty cells, or boxes not ticked, that were read as no."""
    empty_as_uncoded: int
    """Cells with no code, in rows and columns that have some."""
    changed: int
    """Earlier codes of this coder that the file has replaced with other values."""
    in_sample: int
    """Of the posts, those that are in the random sample, and so correct the shares."""


def review_import(
    run: str | Path,
    sheet: Source,
    *,
    coder: str,
    blanks: Blanks = "auto",
    annotator: str | None = None,
    layout: Layout | None = None,
) -> Imported:
    """Store the blind codes in a sheet, or in Label Studio's export, under the coder's name.

    `blanks` says what an empty cell means, and `annotator` picks one of Label Studio's users.
    """
    if blanks not in get_args(Blanks):
        raise DiplolensError(f"blanks is one of {', '.join(get_args(Blanks))}.")
    name, layout = name_of(sheet), layout or Layout()
    with explained(), Run.open(run) as stored:
        coder, catalogue = stored.reviews.coder_named(coder), Catalogue.whole(stored)
        if isinstance(sheet, str | Path) and Path(sheet).suffix.lower() == ".json":
            rows, codes = label_studio.read_export(Path(sheet), stored.codebook, annotator)
        else:
            rows, codes = _read_table(sheet, stored.codebook, layout, blanks)
        by_post, implied = _by_post(name, catalogue, rows, codes, layout)
        if not by_post:
            raise DiplolensError(f"{name} has no codes. Write 1 or 0 under the labels, and save.")
        changed = _store(stored.reviews, coder, by_post)
        sample = [row for row in coded_sample(stored, catalogue) if row.blind]
        entries = {e.post: e for e in catalogue.entries if e.post in by_post}
        used = {label for own in by_post.values() for label in own}
        missing = [x for p, e in entries.items() for x in e.applying if x not in by_post[p]]
        return Imported(
            coder=coder,
            posts=len(by_post),
            uncoded_rows=sum(not (own.given or own.implied) for own in codes),
            uncoded_labels=[x.id for x in stored.codebook.labels if x.id in {*missing} - used],
            empty_as_no=implied,
            empty_as_uncoded=sum(label in used for label in missing),
            changed=changed,
            in_sample=len(
                by_post.keys() & {catalogue.entries[r.position - 1].post for r in sample}
            ),
        )


def review_remove(run: str | Path, *, coder: str) -> int:
    """Delete all of one coder's work from the run, and return the number of posts."""
    with explained(), Run.open(run) as stored:
        coder, reviews = stored.reviews.coder_named(coder), stored.reviews
        own = [code for codes in reviews.codes.values() for code in codes if code.coder == coder]
        if not own:
            names = ", ".join(reviews.coders) or "none"
            raise DiplolensError(f"{coder} has coded nothing. The run's coders are: {names}.")
        reviews.save_all([code._replace(judged=frozenset()) for code in own])
    return len({code.post for code in own})


def _read_table(
    sheet: Source, codebook: Codebook, layout: Layout, blanks: Blanks
) -> tuple[list[Record], list[Codes]]:
    """The rows without their label columns, and their codes."""
    name, columns, rows = name_of(sheet), LabelColumns(codebook), [*records(sheet, layout)]
    named = columns.named(tuple(dict.fromkeys(column for row in rows for column in row.cells)))
    if rows and not named:
        raise DiplolensError(
            f"{name} has no column named by a label's id, such as {codebook.labels[0].id}. "
            "From Label Studio, export in the format JSON."
        )
    codes = columns.read(name, rows, blanks)
    rows = [
        row._replace(
            cells={c.removeprefix(_MISREAD_BOM): v for c, v in row.cells.items() if c not in named}
        )
        for row in rows
    ]
    absent = {folded(x.id): x.id for x in codebook.labels if x.id not in named.values()}
    for column in _others_with_codes(rows, layout):
        for alike in difflib.get_close_matches(folded(column), absent, 1, 0.75):
            raise DiplolensError(
                f"{name} has codes in the column {column!r}, which is no label. "
                f"If it is {absent[alike]}, rename it. Otherwise delete it."
            )
        _log.warning("The column %r is no label of the run, and was not read.", column)
    return rows, codes


def _others_with_codes(rows: Sequence[Record], layout: Layout) -> list[str]:
    fields = {column for row in rows[:1] for column, _ in fields_of(row, layout).values()}
    cells = [(c, v) for row in rows for c, v in row.cells.items() if v not in (None, "")]
    worded = {column for column, cell in cells if not is_code(cell)}
    return sorted({column for column, _ in cells} - worded - fields)


def _by_post(
    name: str, catalogue: Catalogue, rows: Sequence[Record], codes: Sequence[Codes], layout: Layout
) -> tuple[_ByPost, int]:
    """Each post's codes, and how many of them are empty cells that stand for no."""
    matcher, faults, implied = Matcher(catalogue), [], 0
    by_post: _ByPost = {}
    first: dict[int, str] = {}
    for row, own in zip(rows, codes, strict=True):
        if not own.given and not own.implied:
            continue
        try:
            fields = fields_of(row, layout)
            entry = matcher.find({f: as_text(cell) or "" for f, (_, cell) in fields.items()})
        except NoMatch as error:
            faults.append(f"{row.where}: {error}")
            continue
        if not (given := dict.fromkeys(own.implied & {*entry.applying}, False) | own.given):
            continue
        implied += len(given) - len(own.given)
        known, where = by_post.setdefault(entry.post, {}), first.setdefault(entry.post, row.where)
        if differing := [x for x, code in given.items() if known.setdefault(x, code) != code]:
            faults.append(
                f"{row.where}, column {differing[0]}: {where} has the same post ({entry.id}) with "
                "another code. Keep one of the two"
            )
    refuse(name, faults)
    return by_post, implied


def _store(reviews: Reviews, coder: str, by_post: _ByPost) -> int:
    """Add to the coder's earlier blind codes, and return how many of those have changed."""
    codes, changed = [], 0
    for post, given in by_post.items():
        earlier = reviews.code(post, coder, "blind")
        before = {x: earlier.marks.decision(x) for x in earlier.judged} if earlier else {}
        now = {label: "yes" if code else "no" for label, code in given.items()}
        changed += sum(before.get(label, decision) != decision for label, decision in now.items())
        if (both := before | now) != before:
            codes.append(Code(post, coder, "blind", Marks.decided(both), frozenset(both)))
    reviews.save_all(codes)
    return changed
