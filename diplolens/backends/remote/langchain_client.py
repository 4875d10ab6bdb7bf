"""A LangChain chat model as a client: the user's own, or that of a provider that we do not list."""

import os
from collections.abc import Collection, Mapping, Sequence
from functools import cache, partial
from typing import Any
from unittest.mock import patch

import langsmith
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from diplolens.backends.remote.addresses import Address
from diplolens.backends.remote.apis import Option, Request
from diplolens.backends.remote.chat import THINKING_TOKENS
from diplolens.backends.remote.checklist import Completion
from diplolens.backends.remote.keys import Key
from diplolens.backends.remote.transport import TRIES, EventLoop, Transport
from diplolens.errors import DiplolensError

_shared_loop = cache(EventLoop)
"""A LangChain model keeps its connections between runs, and they cannot move to another loop."""


class LangChainClient:
    options: Sequence[Option] = ()

    def __init__(self, model: BaseChatModel, target: str, timeout: float) -> None:
        self._model = model
        parameters = sorted(
            (name, repr(value))
            for name, value in model._identifying_params.items()
            if isinstance(value, str | int | float)
        )
        self.identity = target, parameters
        self.fixed_limit: int | None = getattr(model, "max_tokens", None) or THINKING_TOKENS
        self.transport = Transport(target, _shared_loop(), _secrets(model), timeout)

    def complete(
        self, request: Request, options: Collection[Option], tries: int = TRIES
    ) -> tuple[Completion, int]:
        return self.transport.send(partial(self._complete, request), tries=tries)

    def close(self) -> None:
        self.transport.close()

    async def _complete(self, request: Request) -> Completion:
        with langsmith.tracing_context(enabled=False):
            return _completion(await self._model.ainvoke([{**m} for m in request.messages]))


def chat_model(address: Address, key: Key | None) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {"max_tokens": THINKING_TOKENS, "max_retries": 0}
    if key:
        options["api_key"] = key.value
    try:
        # Set for some other project, this would send every request through LangSmith.
        with patch.dict(os.environ, LANGSMITH_GATEWAY=""):
            model: BaseChatModel = init_chat_model(
                address.model, model_provider=address.prefix, **options
            )
    except ImportError as error:
        raise DiplolensError(str(error)) from None
    except ValueError as error:
        # A validation error goes on to quote its input, which has the key in it.
        cause = " ".join(str(error).partition("[type=")[0].split())
        raise DiplolensError(f"Could not set up {address.name}: {cause}") from None
    return model


def _secrets(model: BaseChatModel) -> list[str]:
    """Its client may have read a key from the environment, so any there could be in use."""
    own = [v.get_secret_value() for v in vars(model).values() if hasattr(v, "get_secret_value")]
    return own or [value for name, value in os.environ.items() if name.endswith("_API_KEY")]


def _completion(message: AIMessage) -> Completion:
    about = message.response_metadata
    usage: Mapping[str, Any] = message.usage_metadata or {}
    cache_use = usage.get("input_token_details", {})
    logprobs = about.get("logprobs") or []
    return Completion(
        text=message.text,
        tokens=(logprobs.get("content") or []) if isinstance(logprobs, dict) else logprobs,
        finish=about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason"),
        refusal=message.additional_kwargs.get("refusal"),
        input_tokens=usage.get("input_tokens", 0),
        cached_tokens=cache_use.get("cache_read") or 0,
        cache_write_tokens=cache_use.get("cache_creation") or 0,
        output_tokens=usage.get("output_tokens", 0),
        model=str(about.get("model_name") or about.get("model") or ""),
    )
