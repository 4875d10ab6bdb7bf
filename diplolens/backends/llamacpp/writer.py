"""Having a local model write, reading only the part of each prompt that is new."""

import json
from contextlib import closing
from itertools import islice, takewhile

from diplolens.backends.base import CUT_OFF, Chat, Reply
from diplolens.backends.llamacpp.context import Context, in_a_row
from diplolens.backends.llamacpp.prompt import rendered


class Writer:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._cached: list[int] = []

    def write(self, chat: Chat) -> Reply:
        context, prompt = self._context, rendered(chat.messages, self._context)
        tokens = context.tokenize(prompt, control=True)
        if len(tokens) + chat.limit >= context.size:
            return Reply(error=f"too long for a context of {context.size} tokens: raise --context")
        pairs = zip(self._cached if context.can_share else [], tokens[:-1], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
        if shared:
            context.forget_from(shared)
        else:
            context.clear()
        self._cached = []
        context.decode(in_a_row(tokens[shared:], shared))
        self._cached = tokens
        with closing(context.continuation(len(tokens), _grammar(chat.choices))) as pieces:
            written = list(islice(pieces, chat.limit + 1))
        return Reply(
            error=CUT_OFF if len(written) > chat.limit else None,
            prompt=tuple(filter(None, prompt.rpartition(chat.messages[-1]["content"].strip()))),
            text=b"".join(written).decode(errors="replace").strip(),
            input_tokens=len(tokens),
            cached_tokens=shared,
            output_tokens=len(written),
        )


def _grammar(choices: tuple[str, ...]) -> str | None:
    if not choices:
        return None
    words = " | ".join(json.dumps(choice, ensure_ascii=False) for choice in choices)
    return f'root ::= "none" | word (", " word){{0,{len(choices) - 1}}}\nword ::= {words}'
