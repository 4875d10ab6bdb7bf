"""What a coder is shown in any format: the posts, their context and the labels' definitions."""

from collections.abc import Sequence
from typing import NamedTuple

from diplolens.codebook.schema import Codebook, Label, Narrative, folded
from diplolens.errors import DiplolensError
from diplolens.runs.store.catalogue import Entry
from diplolens.runs.store.run import Run

INSTRUCTIONS = (
    "Under each label, write 1 if the post has it and 0 if it does not.",
    "Leave a cell empty if you cannot decide, and a whole column if it is not yours to code.",
    "An actor's narratives are coded only in that actor's posts.",
    "Work from the top, and alone. If you stop early, the rows above still count.",
    "You may add columns of your own, such as for notes. Do not change the ids or the texts.",
)
_CONTEXT = ("actor", "account", "time", "type", "link")
_LONGEST_TEXT = 32_000
"""A little under what Excel holds in a cell, in UTF-16 code units."""


class SheetRow(NamedTuple):
    cells: dict[str, str]
    """The id, the text, and whatever is known of the context."""
    applying: tuple[str, ...]
    text: str
    """Whole, even if no cell could hold it."""


def sheet_rows(run: Run, entries: Sequence[Entry]) -> list[SheetRow]:
    taken, rows = {folded(label.id) for label in run.codebook.labels}, []
    if clash := taken & {"id", "text"}:
        raise DiplolensError(f"A sheet cannot have a label whose id is {min(clash)}. Rename it.")
    for e in entries:
        stored = run.select("p.kind, r.link", "WHERE r.position = :at", at=e.position)
        actor = e.actor_name or run.codebook.name_of(e.actor)
        values = actor, e.account, e.time, *stored.fetchone()
        context = {n: v for n, v in zip(_CONTEXT, values, strict=True) if v and n not in taken}
        rows.append(SheetRow({"id": e.id, "text": _fitting(e.text), **context}, e.applying, e.text))
    return rows


def _fitting(text: str) -> str:
    start = text.encode("utf-16-le")[: 2 * _LONGEST_TEXT].decode("utf-16-le", "ignore")
    return text if start == text else f"{start}…"


def header(rows: Sequence[SheetRow], codebook: Codebook) -> list[str]:
    context = [name for name in _CONTEXT if any(name in row.cells for row in rows)]
    return ["id", "text", *context, *(label.id for label in codebook.labels)]


def family(label: Label, codebook: Codebook) -> str:
    """Such as "Techniques" or "Narratives of Russia"."""
    if not isinstance(label, Narrative):
        return "Techniques"
    return f"Narratives of {codebook.name_of(label.actor) or 'any actor'}"


def definitions_text(codebook: Codebook) -> str:
    lines, heading = [f"{codebook.name}, version {codebook.version}", "", *INSTRUCTIONS], ""
    for label in codebook.labels:
        if heading != (heading := family(label, codebook)):
            lines += ["", heading, "-" * len(heading)]
        lines += ["", f"{label.id}: {label.name}", label.description]
        lines += [f"Example: {example}" for example in label.examples]
    return "\n".join([*lines, ""])
