"""The checklist as a chat request, and reading a chat model's reply to it."""

import json
import math
import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from diplolens.backends.base import Brief, Query, escape_control_tokens
from diplolens.signals.maths import CERTAIN

STATED = 4.0
"""The log-odds that stand for a bare yes, where a server gives no probabilities."""
_LEAST = -700.0
"""The least log-probability whose probability a float can hold. OpenAI gives -9999 for none."""
_FORM = (
    "Reply with one JSON object and nothing else. Its keys are the numbers of the lines, "
    'and each value is "yes" or "no".'
)
REPAIR = f"That reply could not be read. {_FORM}"
_WORDS = {"yes": True, "true": True, "sí": True, "no": False, "false": False}
_THINKING = re.compile(r"</(?:think|thinking|reasoning)>|\[/THINK\]")
_OBJECT = re.compile(r"\{[^{}]*\}")
_ANSWER = re.compile(r'"(\d+)"\s*:\s*"?\s*(\w+)')


class Completion(NamedTuple):
    text: str
    tokens: Sequence[Mapping[str, Any]] = ()
    """OpenAI's log-probability entries, if the server gave them."""
    finish: str | None = None
    refusal: str | None = None
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    model: str = ""
    thought: bool = False
    """The server reports thinking that is not in the text."""
    cuts_silently: bool = False
    """The server is one that cuts a long prompt to its context, and still answers."""
    prompt_was_cut: bool = False

    @property
    def is_cut_off(self) -> bool:
        return self.finish in ("length", "max_tokens", "MAX_TOKENS")

    @property
    def shows_thinking(self) -> bool:
        text = self.text
        return self.thought or not text.strip() or "<think" in text or after_thinking(text) != text


class UnreadableError(Exception):
    """The reply holds no complete answer."""


@lru_cache(maxsize=1)
def system_prompt(brief: Brief) -> str:
    shown = [
        f"{user_prompt(query)}\n"
        + json.dumps({str(n): "yes" if answer else "no" for n, answer in enumerate(answers, 1)})
        for query, answers in brief.demonstrations
    ]
    examples = ["Examples, with invented posts:", *shown] if shown else []
    return "\n\n".join(
        [
            brief.instructions,
            f"What is being looked for:\n{escape_control_tokens(brief.definitions)}",
            *(escape_control_tokens(part) for part in (brief.guidelines, brief.examples) if part),
            _FORM,
            *examples,
        ]
    )


def user_prompt(query: Query) -> str:
    lines = (
        f"{number}. {escape_control_tokens(question)}"
        for number, question in enumerate(query.questions, 1)
    )
    return "\n".join([query.post, "Checklist:", *lines])


def schema(count: int) -> dict[str, Any]:
    keys = [str(number) for number in range(1, count + 1)]
    return {
        "type": "object",
        "properties": {key: {"type": "string", "enum": ["yes", "no"]} for key in keys},
        "required": keys,
        "additionalProperties": False,
    }


def read(completion: Completion, count: int) -> tuple[float | None, ...]:
    """The log-odds of yes for each line. Anything short of a full, clear answer is refused."""
    answers = _answers(completion.text, count)
    pieces = [str(token.get("token", "")) for token in completion.tokens]
    try:
        # A server may put thinking in the tokens and not in the text, so they are read apart.
        placed = _answers("".join(pieces), count)
    except UnreadableError:
        return tuple(STATED if said else -STATED for said, _ in answers)
    ends = list(accumulate(map(len, pieces)))
    return tuple(_log_odds(completion.tokens[bisect_right(ends, at)], said) for said, at in placed)


def after_thinking(text: str) -> str:
    return _THINKING.split(text)[-1]


def _answers(text: str, count: int) -> list[tuple[bool, int]]:
    """Each line's answer, and where in the text its word starts."""
    start = len(text) - len(after_thinking(text))
    if not text[start:].strip():
        raise UnreadableError("the reply is empty")
    objects = list(_OBJECT.finditer(text, start))
    if "<think" in text[start:] or not objects or "{" in text[objects[-1].end() :]:
        raise UnreadableError("the reply has no complete JSON object")
    try:
        keys = [key for key, _ in json.loads(objects[-1][0], object_pairs_hook=list)]
    except ValueError:
        raise UnreadableError("the reply is not valid JSON") from None
    wanted = [str(number) for number in range(1, count + 1)]
    if sorted(keys) != sorted(wanted):
        raise UnreadableError("the reply does not answer each line once")
    found = {match[1]: match for match in _ANSWER.finditer(text, *objects[-1].span())}
    if any(key not in found or found[key][2].lower() not in _WORDS for key in wanted):
        raise UnreadableError("the reply has an answer that is neither yes nor no")
    return [(_WORDS[found[key][2].lower()], found[key].start(2)) for key in wanted]


def _log_odds(token: Mapping[str, Any], said: bool) -> float | None:
    top = token.get("top_logprobs") or []
    if not top:
        return STATED if said else -STATED
    sides: dict[bool | None, list[float]] = {True: [], False: [], None: []}
    for entry in top:
        word = str(entry.get("token", "")).strip(" \t\n\"':,.}▁Ġ").lower()
        if isinstance(entry.get("logprob"), int | float):
            sides[_WORDS.get(word)].append(math.exp(max(_LEAST, min(entry["logprob"], 0))))
    if not sides[True] and not sides[False]:
        return None
    # A word that is not listed is no likelier than any that is, nor than all that is left over.
    listed = [chance for side in sides.values() for chance in side]
    floor = min(*listed, max(1 - sum(listed), math.exp(-2 * CERTAIN)))
    yes, no = (math.log(sum(sides[side]) or floor) for side in (True, False))
    return max(-2 * CERTAIN, min(yes - no, 2 * CERTAIN))
