"""The checklist prompt, in a local model's own chat template.

The user's turn is closed once, and each question is a line that starts the assistant's turn. That
pays for the template's closing once a post, where a question in the user's turn pays it each time.
"""

from typing import Any, NamedTuple

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from diplolens.backends.base import Brief, inert
from diplolens.errors import DiplolensError

_SLOT = "\ue000post\ue000"


class Frame(NamedTuple):
    """What stands before a post, and between it and a question."""

    opening: str
    closing: str


def line(question: str) -> str:
    return f"{inert(question)}:"


def frame(brief: Brief, template: str, bos: str, eos: str) -> Frame:
    turns: list[Any] = []
    for query, answers in brief.demonstrations:
        marked = zip(query.questions, answers, strict=True)
        checklist = "\n".join(f"{line(q)} {'yes' if answer else 'no'}" for q, answer in marked)
        turns += [
            {"role": "user", "content": query.post},
            {"role": "assistant", "content": checklist},
        ]
    turns.append({"role": "user", "content": _SLOT})
    # Some templates refuse a system turn, and all take the instructions in the user's first.
    turns[0]["content"] = f"{brief.instructions}\n\n{turns[0]['content']}"
    try:
        prompt = Jinja2ChatFormatter(template, eos, bos)(
            messages=turns, enable_thinking=False
        ).prompt
    except (TemplateError, ValueError) as error:
        raise DiplolensError(f"The model's chat template could not be filled in: {error}") from None
    opening, _, closing = prompt.partition(_SLOT)
    if closing.rstrip().endswith("<think>"):
        closing += "\n</think>\n\n"
    return Frame(opening, closing)
