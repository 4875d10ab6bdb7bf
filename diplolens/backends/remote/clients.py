"""What turns a request into a completion, and the client for the APIs that we call ourselves."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import httpx2
import orjson

from diplolens.backends.remote.addresses import Address, same_origin
from diplolens.backends.remote.apis import Option, Request
from diplolens.backends.remote.checklist import Completion
from diplolens.backends.remote.faults import ServerError
from diplolens.backends.remote.keys import Key
from diplolens.backends.remote.providers import COMPATIBLE
from diplolens.backends.remote.replies import Json
from diplolens.backends.remote.transport import TRIES, EventLoop, Transport
from diplolens.errors import DiplolensError

_MOST_REDIRECTS = 3
_PADDING = " one two three four five six seven eight"
_NO_KEY = "No key was sent. Give this host one in DIPLOLENS_API_KEY or DIPLOLENS_API_KEYS."


class Client(Protocol):
    transport: Transport
    options: Sequence[Option]
    identity: tuple[str, list[tuple[str, str]]]
    """The model, its address and its parameters, as stored answers are keyed by them."""
    fixed_limit: int | None
    """The most tokens in a reply, if a request cannot set it."""

    def complete(
        self, request: Request, options: Collection[Option], tries: int = TRIES
    ) -> tuple[Completion, int]:
        """The completion, and how many tries it took."""

    def close(self) -> None: ...


class HttpClient:
    fixed_limit: int | None = None

    def __init__(self, address: Address, key: Key | None, timeout: float) -> None:
        provider, self._url = address.provider, httpx2.URL(address.url)
        self.api, self._model = provider.api, address.model
        self._root = self._url.path.rstrip("/").removesuffix(provider.path) + provider.path
        self.options: Sequence[Option] = [
            option for option in self.api.options if re.search(option.models, address.model)
        ]
        self.identity = _identity(address)
        self._http = httpx2.AsyncClient(
            headers=_headers(address, key),
            timeout=None,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
            # A proxy in the environment would take a local server's posts off the machine.
            trust_env=not address.is_local,
        )
        secrets = [key.value if key else "", self._url.password]
        advice = f"Check the API key in {key.source}." if key else _NO_KEY
        self._loop = EventLoop()
        self.transport = Transport(address.target, self._loop, secrets, timeout, advice)

    def body(self, request: Request, options: Collection[Option]) -> Json:
        return self.api.body(self._model, request, options)

    def complete(
        self, request: Request, options: Collection[Option], tries: int = TRIES
    ) -> tuple[Completion, int]:
        completion, taken = self._send(request, options, tries)
        if completion.cuts_silently and _could_be_a_context(completion.input_tokens):
            # If a longer prompt counts no more tokens, then this one was cut already.
            *before, last = request.messages
            longer = [*before, {**last, "content": last["content"] + _PADDING}]
            check, more = self._send(request._replace(messages=longer, limit=1), options, tries)
            was_cut = check.input_tokens <= completion.input_tokens
            return completion._replace(prompt_was_cut=was_cut), taken + more
        return completion, taken

    def call(self, method: str, path: str, *, tries: int = TRIES, **content: Any) -> bytes:
        """The body of the reply from another of the API's paths."""
        return self.transport.send(partial(self._call, method, path, **content), tries=tries)[0]

    def close(self) -> None:
        if not self.transport.closed.is_set():
            self.transport.close()
            self._loop.close(self._http.aclose)

    def _send(
        self, request: Request, options: Collection[Option], tries: int
    ) -> tuple[Completion, int]:
        content = orjson.dumps(self.body(request, options))
        return self.transport.send(partial(self._complete, content), tries=tries)

    async def _complete(self, content: bytes) -> Completion:
        path = self.api.path.format(model=self._model.removeprefix("models/"))
        headers = {"Content-Type": "application/json"}
        body = _parsed(await self._call("POST", path, content=content, headers=headers))
        with suppress(LookupError, TypeError, AttributeError):
            if (completion := self.api.read(body)).finish != "error":
                return completion
        # OpenRouter answers 200 before the model runs, so a later error is in the body.
        with suppress(LookupError, TypeError, AttributeError):
            error = body.get("error") or body["choices"][0]["error"]
            raise ServerError(error.get("code"), error, {})
        raise ServerError(None, f"the reply is not a chat completion: {body}", {})

    async def _call(self, method: str, path: str, **content: Any) -> bytes:
        url = self._url.copy_with(path=self._root + path)
        response = await self._http.request(method, url, **content)
        for _ in range(_MOST_REDIRECTS):
            if (moved := response.next_request) and same_origin(moved.url, url):
                response = await self._http.send(moved)
        if response.is_success:
            return response.content
        said = (
            f"a redirect to {response.headers['location']}, which was not followed"
            if response.has_redirect_location
            else _parsed(response.content) or response.reason_phrase
        )
        raise ServerError(response.status_code, said, response.headers)


def _could_be_a_context(tokens: int) -> bool:
    """Ollama cuts a prompt to its context or to half of it, give or take the tokens it keeps."""
    return tokens > 0 and abs(tokens - 512 * max(1, round(tokens / 512))) <= 4


def _parsed(content: bytes) -> Any:
    """JSON, or else text. A token that is half a character can make a reply invalid UTF-8."""
    text = content.decode(errors="replace")
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return text


def _headers(address: Address, key: Key | None) -> dict[str, str]:
    if key and not re.fullmatch("[ -~]+", key.value):
        raise DiplolensError(
            f"The key in {key.source} is empty, or has a character that no key has."
        )
    name, form = address.provider.key_header
    # Some servers that check no key still want the header.
    authorization = {name: form.format(key=key.value if key else "none")}
    return {**address.provider.headers, **authorization, **(key.headers if key else {})}


def _identity(address: Address) -> tuple[str, list[tuple[str, str]]]:
    parameters = sorted(
        (name, repr(address.model if value == "{model}" else value))
        for name, value in address.provider.stored_as.items()
    )
    with_url = address.given or address.prefix == COMPATIBLE or address.provider.url is None
    return address.target if with_url else address.name, parameters
