"""The file beside a codebook that keeps the short questions which were written for its labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

import yaml
from pydantic import BaseModel, ConfigDict, RootModel, StringConstraints

from diplolens.codebook import yaml_errors

_HEADING = """\
# The questions that diplolens asks about labels that have none in the codebook. A model wrote
# some of them: read them, and edit any that miss the point. An entry is used for as long as
# `label` has that name and description. Delete one to have it written again.
"""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    label: str
    questions: tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...]


class _Entries(RootModel[list[_Entry]]):
    pass


def questions_file(codebook: Path) -> Path:
    return codebook.with_suffix(".questions.yaml")


def kept_questions(codebook: Path) -> dict[str, tuple[str, ...]]:
    """By each label's wording."""
    if not (path := questions_file(codebook)).is_file():
        return {}
    lines = path.read_bytes().splitlines()
    if all(line.strip()[:1] in (b"", b"#") for line in lines):
        return {}
    return {entry.label: entry.questions for entry in yaml_errors.load(_Entries, path).root}


def keep_questions(codebook: Path, questions: Mapping[str, Sequence[str]]) -> Path:
    """Add to the end of the file, so that the user's edits and comments stay."""
    entries = [{"label": label, "questions": list(own)} for label, own in questions.items()]
    with (path := questions_file(codebook)).open("a", encoding="utf-8") as file:
        file.write("\n" if file.tell() else _HEADING)
        file.write(yaml.safe_dump(entries, allow_unicode=True, sort_keys=False, width=1000))
    return path
