"""Turning the descriptions of new labels into short questions, for a model that reads no others."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from diplolens.backends.base import Backend, Chat
from diplolens.backends.dispatch import Dispatcher
from diplolens.backends.remote.addresses import is_remote
from diplolens.codebook.questions import keep_questions
from diplolens.codebook.schema import LONGEST_QUESTION, Codebook, Label, Technique
from diplolens.screener.embedding import embed
from diplolens.settings import Model

_log = logging.getLogger(__name__)
_SHOWN = (
    "Shorten each label to one plain line of at most nine words that says what a post with the "
    "label does.\n\n"
    "Grain: Posts claiming that food shortages in poor countries are caused by the blockade that "
    "Norland imposed.",
    "Blames food shortages on Norland's blockade",
    "Valdoria is generous: Shows Valdoria giving aid, loans or medicine to other countries, and "
    "asking nothing back.",
    "Says Valdoria helps other countries",
    "Mockery: Ridicules an opponent, often with irony, instead of answering them.",
    "Ridicules an opponent",
)
_SHORT_ENOUGH, _SHORTEST_CLAIM = 9, 4
"""In words: a description that is asked as it is, and a name that states a claim."""
_FAITHFUL = 0.75
"""The least cosine between a description and its short form."""
_FIRST_CLAIM = re.compile(r"[.;:](?:\s|$)|, (?:or|and|but|such as|including) ")


def with_questions(
    codebook: Codebook, labels: Sequence[Label], model: Dispatcher, path: Path
) -> Codebook:
    """The codebook with questions for these labels. They are kept beside its file, at `path`."""
    wordy = [x for x in labels if not _is_claim(x) and len(x.description.split()) > _SHORT_ENOUGH]
    replies = model.write([Chat((*_SHOWN, label.wording), 20) for label in wordy])
    short = {x.id: r.text for x, r in zip(wordy, replies, strict=True) if not r.error}
    questions = {label.wording: _questions(label, short.get(label.id, "")) for label in labels}
    try:
        _log.info(
            "The new labels' questions are in %s. Read them.", keep_questions(path, questions)
        )
    except OSError as error:
        _log.warning("The new labels' questions could not be kept: %s.", error)
    return codebook.with_questions(questions)


def _is_claim(label: Label) -> bool:
    """Whether the name is long enough to state a claim. It is then the only question."""
    return not isinstance(label, Technique) and len(label.name.split()) >= _SHORTEST_CLAIM


def _questions(label: Label, short: str) -> tuple[str, ...]:
    """A small model may twist a claim as it shortens it, so one line is in the user's words."""
    if _is_claim(label):
        return (f'Conveys that "{label.name}"',)
    first = _FIRST_CLAIM.split(label.description)[0] or label.description
    short = " ".join(short.split()).rstrip(".")
    is_faithful = bool(short) and embed([short])[0] @ embed([label.description])[0] >= _FAITHFUL
    if isinstance(label, Technique):
        own = f"Uses {label.name.lower()}"
    else:
        own = first if len(first.split()) <= LONGEST_QUESTION else f"Is about {label.name}"
    return tuple(dict.fromkeys([own, short if is_faithful else first]))


def needs_short_questions(model: Model) -> bool:
    """Whether it sees no definitions, and can write. Nothing is opened to find that out."""
    if isinstance(model, Backend):
        return not model.reads_definitions and type(model).write is not Backend.write
    return isinstance(model, str | Path) and not is_remote(model)
