"""The checklist prompt, in a local model's own chat template.

The user's turn is closed once, and each question is a line that starts the assistant's turn. That
pays for the template's closing once a post, where a question in the user's turn pays it each time.
"""

from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from diplolens.backends.base import Brief, escape_control_tokens
from diplolens.backends.llamacpp.context import Context
from diplolens.errors import DiplolensError

_SLOT = "\ue000post\ue000"
_TODAY = datetime(2026, 1, 1)
"""What templates are told. With the real date, a model's answers would change every day."""


class _Formatter(Jinja2ChatFormatter):
    @staticmethod
    def strftime_now(f: str) -> str:
        return _TODAY.strftime(f)


class Frame(NamedTuple):
    """What stands before a post, and between it and a question."""

    opening: str
    closing: str


def line(question: str) -> str:
    return f"{escape_control_tokens(question)}:"


def frame(brief: Brief, context: Context) -> Frame:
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
    opening, _, closing = rendered(turns, context).partition(_SLOT)
    return Frame(opening, closing)


def rendered(messages: list[Any], context: Context) -> str:
    """The prompt up to the first word of the assistant's answer, with thinking turned off."""
    if (template := context.chat_template) is None:
        raise DiplolensError("This GGUF has no chat template. Use the model's instruct version.")
    bos, eos = context.bos_and_eos
    prompt = _filled(template, messages, bos, eos)
    prompt += "\n</think>\n\n" if _is_thinking(prompt) else answer_header(template, bos, eos)
    return bos + prompt if context.needs_bos and not prompt.startswith(bos) else prompt


@cache
def answer_header(template: str, bos: str = "", eos: str = "") -> str:
    """What a template puts before an answer but leaves out of a prompt, for the model to choose.

    It is empty for most. gpt-oss's prompt ends before the name of a channel, so it gets the final.
    """
    user, assistant = {"role": "user", "content": "?"}, {"role": "assistant", "content": _SLOT}
    prompt = _filled(template, [user], bos, eos)
    answered, _, _ = _filled(template, [user, assistant, user], bos, eos).partition(_SLOT)
    header = answered.removeprefix(prompt) if answered.startswith(prompt) else ""
    return header if header.strip() and not _is_thinking(prompt) else ""


def _is_thinking(prompt: str) -> bool:
    return prompt.rstrip().endswith("<think>")


def _filled(template: str, messages: list[Any], bos: str, eos: str) -> str:
    try:
        return _Formatter(template, eos, bos)(messages=messages, enable_thinking=False).prompt
    except (TemplateError, TypeError, ValueError) as error:
        raise DiplolensError(f"The model's chat template could not be filled in: {error}") from None
