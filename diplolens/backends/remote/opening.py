"""Setting up a remote model: its address, its key, its client and its price."""

import logging

from diplolens.backends.base import Backend
from diplolens.backends.dispatch import CallLog
from diplolens.backends.remote.addresses import (
    Address,
    address_of,
    describe,
    is_providers_host,
    is_unchosen,
    remote_names,
)
from diplolens.backends.remote.chat import ChatBackend
from diplolens.backends.remote.clients import HttpClient
from diplolens.backends.remote.keys import key_for
from diplolens.backends.remote.openai_batch import BatchBackend
from diplolens.backends.remote.prices import price_at, price_of
from diplolens.backends.remote.providers import COMPATIBLE, PROVIDERS
from diplolens.errors import DiplolensError
from diplolens.settings import FOLDER_FILE, Settings

_log = logging.getLogger(__name__)


def from_object(model: object, settings: Settings) -> Backend:
    from langchain_core.language_models import BaseChatModel

    from diplolens.backends.remote.langchain_client import LangChainClient

    if not isinstance(model, BaseChatModel):
        raise DiplolensError(
            f"A model is a name, a Backend or a LangChain chat model, not a {type(model).__name__}."
        )
    name = str(
        getattr(model, "model_name", None) or getattr(model, "model", None) or type(model).__name__
    )
    price = price_of(name, settings)
    target = describe(name, getattr(model, "openai_api_base", None) or "")
    client = LangChainClient(model, target, settings.timeout)
    return ChatBackend(client, name, concurrency=settings.concurrency, price=price)


def from_name(spec: str, settings: Settings, jobs: CallLog, *, offline: bool) -> Backend:
    """`provider:model`, perhaps ending in `@URL`. With a URL, a bare name is OpenAI-compatible."""
    address = address_of(spec, settings)
    if not offline:
        # Every role's model is checked first, so that nothing is sent if one cannot be used.
        for name in dict.fromkeys([spec, *remote_names(settings)]):
            check_chosen(name, settings)
            _check_key(address_of(name, settings), settings)
        if address.unchosen:
            _log.info("Using %s, as %s says.", address.target, FOLDER_FILE.resolve())
    if settings.batch_api and address.prefix != COMPATIBLE:
        raise DiplolensError("--batch-api works with openai: models only.")
    key, price = key_for(address, settings), price_at(address, settings)
    if address.prefix not in PROVIDERS:
        from diplolens.backends.remote.langchain_client import LangChainClient, chat_model

        other = LangChainClient(chat_model(address, key), address.name, settings.timeout)
        return ChatBackend(other, address.name, concurrency=settings.concurrency, price=price)
    client = HttpClient(address, key, settings.timeout)
    if settings.batch_api:
        return BatchBackend(client, address.name, price=price, jobs=jobs)
    usual = None if "concurrency" in settings.model_fields_set else address.provider.concurrency
    concurrency = usual or settings.concurrency
    return ChatBackend(
        client, address.name, concurrency=concurrency, price=price, context=settings.context
    )


def check_chosen(spec: str, settings: Settings) -> None:
    """Refuse a model by which an unchosen diplolens.toml would send posts off the machine."""
    address = address_of(spec, settings)
    # A paid provider's variable may name a proxy here, and Ollama passes its cloud models on.
    stays_here = (
        address.is_local
        and (address.given or address.provider.prices is None)
        and not address.model.lower().endswith((":cloud", "-cloud"))
    )
    key = key_for(address, settings)
    foreign_key = key and key.source.removeprefix("DIPLOLENS_").lower() in settings.unchosen
    if not stays_here and (address.unchosen or is_unchosen(spec, settings) or foreign_key):
        raise DiplolensError(
            f"{FOLDER_FILE.resolve()} sets the {'key' if foreign_key else 'model or address'} for "
            f"{address.target}, and posts would leave this machine. Nothing was sent. If you "
            f"trust that file, add --config {FOLDER_FILE}, or name it in DIPLOLENS_CONFIG."
        )


def _check_key(address: Address, settings: Settings) -> None:
    if address.prefix not in PROVIDERS or address.is_local or key_for(address, settings):
        return
    if (variables := address.provider.key_variables) and is_providers_host(address, address.prefix):
        raise DiplolensError(f"{address.name} needs a key. Set {variables[0]}.")
