"""Setting up a remote model: its client, its key and its price."""

import os
from typing import Any
from urllib.parse import urlsplit

from langchain_core.language_models import BaseChatModel

from diplolens.backends.base import FREE, Backend, Price
from diplolens.backends.dispatch import CallLog
from diplolens.backends.remote.chat import THINKING_TOKENS, ChatBackend
from diplolens.backends.remote.transport import Transport
from diplolens.errors import DiplolensError
from diplolens.settings import Settings

_OPENAI = "https://api.openai.com/v1"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_EXTRAS = {"anthropic": "anthropic", "google_genai": "google", "ollama": "ollama"}
_REPLY_LIMITS = {"ollama": "num_predict"}


def from_object(model: object, settings: Settings) -> Backend:
    if not isinstance(model, BaseChatModel):
        raise DiplolensError(
            f"A model is a name, a Backend or a LangChain chat model, not a {type(model).__name__}."
        )
    name = str(
        getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__
    )
    keys = [
        value.get_secret_value()
        for value in vars(model).values()
        if hasattr(value, "get_secret_value")
    ]
    transport = _transport(name, getattr(model, "openai_api_base", None), settings, *keys)
    return ChatBackend(
        model, name, transport, concurrency=settings.concurrency, price=_price(name, None, settings)
    )


def from_name(spec: str, settings: Settings, jobs: CallLog, *, offline: bool) -> Backend:
    """`provider:model`, perhaps ending in `@URL`. With a URL, a bare name is OpenAI-compatible."""
    name, at, rest = spec.partition("@http")
    url = f"http{rest}" if at else settings.base_url
    if url is not None and not (url.startswith(("http://", "https://")) and urlsplit(url).hostname):
        raise DiplolensError("--base-url must look like http://localhost:8080/v1.")
    provider, _, model = name.partition(":")
    if url and provider not in ("openai", *_EXTRAS):
        provider, model = "openai", name
    if provider == "openai":
        return _openai(model, url, settings, jobs, offline)
    if settings.batch_api:
        raise DiplolensError("--batch-api works with openai: models only.")
    price = FREE if provider == "ollama" else _price(model, _EXTRAS.get(provider), settings)
    client = _other(provider, model, url, settings)
    return ChatBackend(
        client, name, _transport(name, url, settings), concurrency=settings.concurrency, price=price
    )


def _openai(
    model: str, url: str | None, settings: Settings, jobs: CallLog, offline: bool
) -> Backend:
    from langchain_openai import ChatOpenAI

    from diplolens.backends.remote.openai_batch import BatchBackend
    from diplolens.backends.remote.openai_chat import OpenAIBackend

    url = url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
    official, local = url.rstrip("/") == _OPENAI, urlsplit(url).hostname in _LOOPBACK
    # OpenAI's key is not handed to a third party just because it is in the environment.
    key = settings.api_key.get_secret_value() if settings.api_key else None
    key = key or (os.environ.get("OPENAI_API_KEY") if official or local else None)
    if official and not key and not offline:
        raise DiplolensError(
            f"openai:{model} needs a key. Set OPENAI_API_KEY or DIPLOLENS_API_KEY."
        )
    options: dict[str, Any] = {
        "api_key": (key or "none").strip(),
        "max_retries": 0,
        "use_responses_api": False,
    }
    client = ChatOpenAI(model=model, base_url=url, **options, **_own_connections())
    name = f"openai:{model}"
    transport = _transport(name, url, settings, key)
    price = _price(model, "openai", settings, listed=official) or (FREE if local else None)
    if settings.batch_api:
        return BatchBackend(client, name, transport, price=price, jobs=jobs)
    return OpenAIBackend(client, name, transport, concurrency=settings.concurrency, price=price)


def _own_connections() -> dict[str, Any]:
    """LangChain shares one client among models, and a client cannot move between event loops."""
    import openai

    return {"http_async_client": openai.DefaultAsyncHttpxClient()}


def _other(provider: str, model: str, url: str | None, settings: Settings) -> BaseChatModel:
    from langchain.chat_models import init_chat_model

    options: dict[str, Any] = {
        _REPLY_LIMITS.get(provider, "max_tokens"): THINKING_TOKENS,
        "max_retries": 0,
    }
    if url:
        options["base_url"] = url
    if settings.api_key:
        options["api_key"] = settings.api_key.get_secret_value()
    try:
        client: BaseChatModel = init_chat_model(model, model_provider=provider, **options)
    except ImportError as error:
        extra = (
            f" Install diplolens with its [{_EXTRAS[provider]}] extra."
            if provider in _EXTRAS
            else ""
        )
        raise DiplolensError(f"{str(error).rstrip('.')}.{extra}") from None
    except ValueError as error:
        # A validation error goes on to quote its input, which has the key in it.
        cause = " ".join(str(error).partition("[type=")[0].split())
        raise DiplolensError(f"Could not set up {provider}:{model}: {cause}") from None
    return client


def _transport(name: str, url: str | None, settings: Settings, *keys: str | None) -> Transport:
    parts = urlsplit(url or "")
    found = [*keys, parts.password, settings.api_key and settings.api_key.get_secret_value()]
    found += [value for variable, value in os.environ.items() if variable.endswith("_API_KEY")]
    secrets = [key.strip() for key in found if isinstance(key, str) and len(key.strip()) >= 6]
    target = (
        f"{name} at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}" if url else name
    )
    return Transport(target, secrets, settings.timeout)


def _price(
    model: str, provider: str | None, settings: Settings, *, listed: bool = True
) -> Price | None:
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price, settings.input_price, settings.output_price)
    if settings.input_price is not None or settings.output_price is not None:
        raise DiplolensError("Give both --input-price and --output-price, or neither.")
    if not listed:
        return None
    from genai_prices import Usage, calc_price

    # A thousand tokens stay below the tiers at which long prompts cost more.
    samples = (
        Usage(input_tokens=1000),
        Usage(input_tokens=1000, cache_read_tokens=1000),
        Usage(output_tokens=1000),
    )
    try:
        return Price(
            *(1000 * float(calc_price(u, model, provider_id=provider).total_price) for u in samples)
        )
    except LookupError:
        return None
