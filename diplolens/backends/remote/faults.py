"""Sorting a server's errors by their status and their words."""

import re
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from diplolens.backends.remote.providers import PROVIDERS


class Kind(Enum):
    POST = auto()
    """This post cannot be answered. Others can."""
    TOO_LONG = auto()
    """The prompt and the reply's limit do not fit the model."""
    REFUSED = auto()
    """The request is not accepted, perhaps because of one of its options."""
    QUEUE_FULL = auto()
    """The Batch API takes no more tokens for now."""
    WAIT = auto()
    """All requests pause."""
    RETRY = auto()
    STOP = auto()
    """No request can succeed until the user acts."""


class ServerError(Exception):
    """An HTTP error, in the shape that the providers' clients give theirs."""

    def __init__(self, status_code: int | None, body: object, headers: Mapping[str, str]) -> None:
        super().__init__(status_code)
        self.status_code, self.body, self.headers = status_code, body, headers


class Fault(NamedTuple):
    kind: Kind
    status: int | None
    message: str
    advice: str = ""
    wait: float | None = None
    """The seconds that the server asks for."""


class _Rule(NamedTuple):
    statuses: Collection[int]
    words: str
    kind: Kind
    advice: str = ""


KEY_ADVICE = "Check the API key."
_BALANCE_ADVICE = "Check the account's balance."
_ERRORS = range(400, 600)
_OPTIONS = "|".join(
    {option.refusal for provider in PROVIDERS.values() for option in provider.api.options}
)
# The first that fits counts.
_RULES = (
    # OpenRouter's moderation answers 403. Azure's filter and OpenAI's answer 400.
    _Rule((400, 403), r"flagged|moderation|content.(filter|policy|management)", Kind.POST),
    _Rule((400, 429), "enqueued token", Kind.QUEUE_FULL),
    # OpenAI's empty balance is a 429, and Anthropic's is a 400.
    _Rule(
        _ERRORS,
        r"insufficient.(quota|credits|balance)|credit balance|billing.(hard.limit|not.active)"
        r"|reached your specified.* usage limits",
        Kind.STOP,
        _BALANCE_ADVICE,
    ),
    _Rule((402,), "", Kind.STOP, _BALANCE_ADVICE),
    _Rule((400,), r"api.key.(not valid|invalid|expired)", Kind.STOP, KEY_ADVICE),
    _Rule((401,), "", Kind.STOP, KEY_ADVICE),
    _Rule((413,), "", Kind.TOO_LONG),
    _Rule((429,), "request too large", Kind.TOO_LONG),
    _Rule(
        (400, 422, 500),
        r"context.(length|size|window|limit)|max_model_len|too (long|large)"
        r"|maximum (model length|number of tokens|allowed number)",
        Kind.TOO_LONG,
    ),
    # OpenAI's reasoning models refuse log-probabilities with 403.
    _Rule((403,), _OPTIONS, Kind.REFUSED),
    _Rule((403,), "", Kind.STOP, "Check the API key and its rights."),
    _Rule((404,), "", Kind.STOP, "Check the model's name and the address."),
    _Rule(range(300, 400), "", Kind.STOP, "If you trust that address, give it as the model's."),
    _Rule((429, 529), "", Kind.WAIT),
    _Rule((503,), "loading model", Kind.WAIT),
    _Rule((408, 409), "", Kind.RETRY),
    _Rule(range(400, 500), "", Kind.REFUSED),
)
_DELAY = re.compile(r"""(?:retryDelay['"]: ['"]|try again in )(\d+(?:\.\d+)?)(ms|s)""")


def classify(error: BaseException) -> Fault:
    """What an error means for the run. LangChain may have wrapped the one with the status."""
    cause: BaseException | None = error
    while cause and not _status(cause):
        cause = cause.__cause__
    error = cause or error
    status, body = _status(error), getattr(error, "body", None) or getattr(error, "details", None)
    message = _words(body) or str(error) or type(error).__name__
    headers = getattr(getattr(error, "response", error), "headers", None) or {}
    wait = _wait(headers, str(body or message))
    wait = wait if wait and wait > 0 else None
    for rule in _RULES:
        if status in rule.statuses and re.search(rule.words, message, re.I):
            return Fault(rule.kind, status, message, rule.advice, wait)
    return Fault(Kind.RETRY, status, message, wait=wait)


def _status(error: BaseException) -> int | None:
    code = getattr(error, "status_code", None) or getattr(error, "code", None)
    return code if isinstance(code, int) else None


def _words(body: Any) -> str:
    """What the server itself says. Other fields can quote the post, whose words must not count."""
    if isinstance(body, list):
        return "; ".join(filter(None, map(_words, body)))
    if not isinstance(body, dict):
        return "" if body is None else str(body)
    if inner := body.get("error") or body.get("detail"):
        return _words(inner)
    metadata = body.get("metadata")
    upstream = metadata.get("raw") if isinstance(metadata, dict) else None
    notes = (body.get("code"), body.get("param"), body.get("loc"), upstream)
    noted = ", ".join(str(note) for note in notes if note and not isinstance(note, int))
    message = str(body.get("message") or body.get("msg") or "").rstrip(".")
    return f"{message} ({noted})".strip() if noted else message or str(body)


def _wait(headers: Mapping[str, str], body: str) -> float | None:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    with suppress(KeyError, ValueError):
        return parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time()
    if delay := _DELAY.search(body):
        return float(delay[1]) / (1000 if delay[2] == "ms" else 1)
    return None
