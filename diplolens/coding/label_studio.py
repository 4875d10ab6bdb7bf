"""Label Studio's files: the tasks, their labelling config, and the JSON export that comes back."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import orjson
from pydantic import BaseModel, TypeAdapter, ValidationError

from diplolens.codebook.schema import Codebook, Label
from diplolens.coding.contents import SheetRow, family
from diplolens.errors import DiplolensError, describe
from diplolens.posts.readers.label_columns import Codes, refuse
from diplolens.posts.readers.record import Record


class _Value(BaseModel):
    choices: list[str] = []


class _Result(BaseModel):
    value: _Value = _Value()


class _User(BaseModel):
    id: int
    email: str | None = None


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    completed_by: int | str | _User | None = None
    updated_at: str | None = None

    @property
    def annotator(self) -> str:
        user = self.completed_by
        return str(user.email or user.id if isinstance(user, _User) else user)


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def tasks(rows: Sequence[SheetRow]) -> bytes:
    listed = []
    for row in rows:
        about = [row.cells.get(name) for name in ("actor", "account", "time", "type")]
        shown = {"text": row.text, "about": ", ".join(filter(None, about)) or "No actor"}
        listed.append({"data": row.cells | shown})
    return orjson.dumps(listed, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def config(rows: Sequence[SheetRow], codebook: Codebook) -> bytes:
    """A check box for each label that applies to some row, with its definition as a hint."""
    view, add = ElementTree.Element("View"), ElementTree.SubElement
    add(view, "Text", name="context", value="$about")
    add(view, "Text", name="post", value="$text")
    labels = [x for x in codebook.labels if any(x.id in row.applying for row in rows)]
    for number, (title, own) in enumerate(groupby(labels, lambda x: family(x, codebook)), 1):
        add(view, "Header", value=_literal(title))
        choices = add(view, "Choices", name=f"labels_{number}", toName="post", choice="multiple")
        for x in own:
            add(choices, "Choice", value=_shown(x), alias=x.id, hint=_literal(x.description))
    ElementTree.indent(view)
    return f"{ElementTree.tostring(view, 'unicode')}\n".encode()


def _shown(label: Label) -> str:
    return _literal(f"{label.id}: {label.name}")


def _literal(text: str) -> str:
    """In a config, `$` starts the name of a task's field."""
    return text.replace("$", "＄")


def read_export(
    path: Path, codebook: Codebook, annotator: str | None
) -> tuple[list[Record], list[Codes]]:
    """Each submitted task with its codes. A box that is not ticked is no."""
    try:
        exported = TypeAdapter(list[_Task]).validate_json(path.read_bytes())
    except ValidationError as error:
        raise DiplolensError(
            f"{path} is not Label Studio's export in the format JSON ({describe(error)[:120]})."
        ) from None
    annotator = _annotator(path, exported, annotator)
    ids = {name: x.id for x in codebook.labels for name in (x.name, _shown(x), x.id)}
    records, codes, faults = [], [], []
    for number, task in enumerate(exported, 1):
        own = [a for a in task.annotations if a.annotator == annotator and not a.was_cancelled]
        if own:
            latest = max(reversed(own), key=lambda annotation: annotation.updated_at or "")
            ticked = [choice for result in latest.result for choice in result.value.choices]
            faults += [
                f"task {number}: {c!r} is no label of the run" for c in ticked if c not in ids
            ]
            given = {ids[choice]: True for choice in ticked if choice in ids}
            records.append(Record(f"task {number}", task.data))
            codes.append(Codes(given, frozenset(ids.values()).difference(given)))
    refuse(str(path), faults)
    return records, codes


def _annotator(path: Path, exported: Sequence[_Task], wanted: str | None) -> str | None:
    found = sorted({a.annotator for t in exported for a in t.annotations if not a.was_cancelled})
    if found and wanted not in found and (wanted or len(found) > 1):
        raise DiplolensError(
            f"{path} has the work of the annotators {', '.join(found)}. "
            "Import each under their own name, with --annotator."
        )
    return wanted or next(iter(found), None)
