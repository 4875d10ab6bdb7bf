"""Starting a codebook, and advice on one."""

from collections.abc import Iterator
from pathlib import Path

from diplolens.codebook.schema import BUILT_IN, LONGEST_QUESTION, Codebook
from diplolens.errors import DiplolensError, explained

TEMPLATE = BUILT_IN.with_name("template.yaml")


def new_codebook(path: str | Path, *, built_in: bool = False) -> Path:
    """Write a short template, or a copy of the built-in codebook, to edit."""
    with explained():
        try:
            with Path(path).open("xb") as file:
                file.write((BUILT_IN if built_in else TEMPLATE).read_bytes())
        except FileExistsError:
            raise DiplolensError(f"{path} exists. Choose another name.") from None
    return Path(path)


def advice(codebook: Codebook) -> Iterator[str]:
    """On what is valid, and likely to work badly."""
    wordy = [
        label.id
        for label in codebook.labels
        if any(len(question.split()) > LONGEST_QUESTION for question in label.questions)
    ]
    if wordy:
        yield (
            f"A question of over {LONGEST_QUESTION} words is slow, and confuses a small model. "
            f"Give shorter `questions` to: {', '.join(wordy)}."
        )
    idle = [actor.id for actor in codebook.actors if not codebook.narratives_of(actor.id)]
    if idle and codebook.narratives:
        yield f"These actors have no narrative: {', '.join(idle)}."
