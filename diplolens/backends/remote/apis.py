"""The four chat APIs: what a request holds, and which parts of it a server may refuse.

They are called over plain HTTP, because the providers' own clients take keys and addresses from
the environment, follow redirects with the key, and cost several times the CPU for each request.
Field names are those of the `openai`, `anthropic`, `google-genai` and `ollama` packages.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from diplolens.backends.remote import replies
from diplolens.backends.remote.checklist import Completion
from diplolens.backends.remote.replies import Json

Messages = Sequence[Mapping[str, str]]

_ALTERNATIVES = 5
"""Every server that has log-probabilities allows this many, and yes and no are nearly always in."""


class Request(NamedTuple):
    messages: Messages
    limit: int
    """The most tokens to write, thinking included."""
    shared: int = 0
    """How many of the first messages other requests have too, so that they are worth caching."""
    schema: Json | None = None
    """Of the answers to a checklist. None in a request for words."""
    context: int = 0
    """Tokens of context to ask for, where the client sets it."""


class Option(NamedTuple):
    """A part of a request that can be left out if the server refuses it."""

    name: str
    refusal: str
    """A pattern for the words by which an error names it."""
    fields: Callable[[Request], Json]
    """A dot in a key goes one level down."""
    needs_schema: bool = False
    models: str = ""
    """A pattern for the names of the models that take it. By default, all."""


class Api(NamedTuple):
    path: str
    required: Callable[[str, Request], Json]
    options: tuple[Option, ...]
    """Where two set the same field, the later one wins."""
    read: Callable[[Json], Completion]

    def body(self, model: str, request: Request, options: Collection[Option]) -> Json:
        fields = self.required(model, request)
        for option in self.options:
            if option in options and (request.schema or not option.needs_schema):
                fields |= option.fields(request)
        body: Json = {}
        for key, value in fields.items():
            outer, _, inner = key.rpartition(".")
            (body.setdefault(outer, {}) if outer else body)[inner] = value
        return body


def _marked(request: Request, mark: Json) -> list[Json]:
    """The messages, with a provider's cache mark on the last one that is shared."""
    return [
        {**message, "content": [{"type": "text", "text": message["content"], **mark}]}
        if number == request.shared
        else {**message}
        for number, message in enumerate(request.messages, 1)
    ]


def _system_and_turns(messages: Sequence[Mapping[str, Any]]) -> tuple[Any, Sequence[Any]]:
    has_system = messages[0]["role"] == "system"
    return messages[0]["content"] if has_system else None, messages[has_system:]


_CACHE_CONTROL = {"cache_control": {"type": "ephemeral"}}
_LOGPROBS = Option(
    "logprobs",
    r"log_?probs?|logits_all",
    lambda _: {"logprobs": True, "top_logprobs": _ALTERNATIVES},
    needs_schema=True,
)
_TEMPERATURE = Option("temperature", "temperature", lambda _: {"temperature": 0})


def _openai_breakpoint(request: Request) -> Json:
    prefix = repr(request.messages[: request.shared]).encode()
    return {
        "messages": _marked(request, {"prompt_cache_breakpoint": {"mode": "explicit"}}),
        # Otherwise each post is written to the cache too, at a higher price, and never read.
        "prompt_cache_options": {"mode": "explicit"},
        "prompt_cache_key": hashlib.sha256(prefix).hexdigest()[:32],
    }


def _openai_schema(request: Request) -> Json:
    strict = {"name": "checklist", "strict": True, "schema": request.schema}
    return {"response_format": {"type": "json_schema", "json_schema": strict}}


OPENAI = Api(
    "/chat/completions",
    lambda model, request: {"model": model, "messages": request.messages},
    (
        _LOGPROBS,
        Option(
            "json_object",
            "json_object|response_format|schema",
            lambda r: {"response_format": {"type": "json_object", "schema": r.schema}},
            needs_schema=True,
        ),
        Option("json_schema", "json_schema|response_format", _openai_schema, needs_schema=True),
        # Some servers silently ignore one of these two, so both are sent unless refused.
        Option(
            "max_completion_tokens",
            "max_completion_tokens",
            lambda r: {"max_completion_tokens": r.limit},
        ),
        Option("max_tokens", "max_tokens", lambda r: {"max_tokens": r.limit}),
        _TEMPERATURE,
        # Earlier models cache unasked, and refuse the mark.
        Option(
            "caching",
            r"prompt_cache_\w+",
            _openai_breakpoint,
            models=r"(^|/)gpt-(5\.([6-9]|\d\d)|[6-9])",
        ),
        Option(
            "caching",
            "cache_control",
            lambda r: {"messages": _marked(r, _CACHE_CONTROL)},
            models="^anthropic/",
        ),
    ),
    replies.read_openai,
)


def _anthropic_prompt(messages: Sequence[Mapping[str, Any]]) -> Json:
    system, turns = _system_and_turns(messages)
    return {"messages": turns} | ({"system": system} if system else {})


ANTHROPIC = Api(
    "/v1/messages",
    lambda model, r: {"model": model, "max_tokens": r.limit, **_anthropic_prompt(r.messages)},
    (
        Option(
            "json_schema",
            "output_config|output.format|structured.outputs?|schema",
            lambda r: {"output_config.format": {"type": "json_schema", "schema": r.schema}},
            needs_schema=True,
        ),
        _TEMPERATURE,
        Option("caching", "cache_control", lambda r: _anthropic_prompt(_marked(r, _CACHE_CONTROL))),
    ),
    replies.read_anthropic,
)


def _gemini_required(_: str, request: Request) -> Json:
    system, turns = _system_and_turns(request.messages)
    contents = [
        {
            "role": "user" if turn["role"] == "user" else "model",
            "parts": [{"text": turn["content"]}],
        }
        for turn in turns
    ]
    instruction = {"systemInstruction": {"parts": [{"text": system}]}} if system else {}
    return {"contents": contents, **instruction, "generationConfig.maxOutputTokens": request.limit}


GEMINI = Api(
    "/v1beta/models/{model}:generateContent",
    _gemini_required,
    (
        _LOGPROBS._replace(
            fields=lambda _: {
                "generationConfig.responseLogprobs": True,
                "generationConfig.logprobs": _ALTERNATIVES,
            }
        ),
        Option(
            "json_schema",
            "json mode|mime.?type|schema",
            lambda r: {
                "generationConfig.responseMimeType": "application/json",
                "generationConfig.responseJsonSchema": r.schema,
            },
            needs_schema=True,
        ),
        _TEMPERATURE._replace(fields=lambda _: {"generationConfig.temperature": 0}),
    ),
    replies.read_gemini,
)


OLLAMA = Api(
    "/api/chat",
    lambda model, request: {
        "model": model,
        "messages": request.messages,
        "stream": False,
        "truncate": False,
        "options.num_predict": request.limit,
        "options.num_ctx": request.context,
        "options.temperature": 0,
        # A checklist repeats "no", and a penalty for that would turn some into "yes".
        "options.repeat_penalty": 1,
        "options.presence_penalty": 0,
    },
    (
        _LOGPROBS,
        Option(
            "json_schema",
            r"\bformat\b|schema|structured.outputs?",
            lambda r: {"format": r.schema},
            needs_schema=True,
        ),
        Option("thinking off", r"\bthink(ing)?\b", lambda _: {"think": False}),
    ),
    replies.read_ollama,
)
