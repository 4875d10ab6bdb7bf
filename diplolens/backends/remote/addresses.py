"""Where each remote model of a run is reached."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from httpx2 import URL, InvalidURL

from diplolens.backends.remote.providers import COMPATIBLE, PROVIDERS, Provider
from diplolens.errors import DiplolensError
from diplolens.settings import Model, Settings

_LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


@dataclass(frozen=True)
class Address:
    prefix: str
    """The provider's name."""
    model: str
    url: str = field(repr=False)
    """Empty for a provider that only LangChain knows."""
    given: bool
    """By `@URL` or `--base-url`. If not, it is the provider's own, or from its variable."""
    unchosen: bool = False
    """It came from a diplolens.toml that the user did not choose."""

    @property
    def name(self) -> str:
        return f"{self.prefix}:{self.model}"

    @property
    def provider(self) -> Provider:
        return PROVIDERS[self.prefix]

    @property
    def host(self) -> str:
        """With its port, if that is not the usual one. A key belongs to one of these."""
        return URL(self.url).netloc.decode() if self.url else self.prefix

    @property
    def is_local(self) -> bool:
        return URL(self.url).host in _LOOPBACK

    @property
    def target(self) -> str:
        return describe(self.name, self.url)


def describe(name: str, url: str) -> str:
    """A model and its address, without a password or a query, which may hold a key."""
    parts = urlsplit(url)
    shown = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return f"{name} at {shown}" if url else name


def is_remote(model: Model) -> bool:
    """Whether this is the name of a model on a server."""
    if not isinstance(model, str) or model.startswith("hf:"):
        return False
    return model.startswith("openai:") or "@http" in model or not Path(model).expanduser().is_file()


def remote_names(settings: Settings) -> list[str]:
    """The run's models that are on servers, with `--model` first."""
    return [str(model) for model in settings.models.values() if is_remote(model)]


def address_of(spec: str, settings: Settings) -> Address:
    """`spec` is `provider:model` or a bare name, perhaps ending in `@URL`."""
    name, at, rest = spec.partition("@http")
    prefix = _prefix(name)
    if at or (settings.base_url and prefix in (None, _prefix_at_base_url(spec, settings))):
        url = f"http{rest}" if at else str(settings.base_url)
        unchosen = is_unchosen(spec, settings) if at else "base_url" in settings.unchosen
        model = name.partition(":")[2] if prefix else name
        return Address(prefix or COMPATIBLE, model, _checked(url), True, unchosen)
    provider, _, model = name.partition(":")
    return Address(provider, model, _own_url(provider) if prefix else "", False)


def _prefix(name: str) -> str | None:
    """None for a bare name, which may have a colon too, as `qwen3:4b` has."""
    prefix, colon, _ = name.partition(":")
    return prefix if colon and prefix in PROVIDERS else None


def _prefix_at_base_url(spec: str, settings: Settings) -> str | None:
    """The provider that `--base-url` stands for. None if it is for bare names alone."""
    names = [name for name in remote_names(settings) or [spec] if "@http" not in name]
    if "base_url" not in settings.unchosen:
        names = [name for name in names if not is_unchosen(name, settings)] or names
    prefixes = {_prefix(name) for name in (names[:1] if settings.model in names else names)}
    if None in prefixes or not prefixes:
        return None
    if len(prefixes) > 1:
        raise DiplolensError(
            "It is not clear which model --base-url is for. Give that one as provider:model@URL."
        )
    return prefixes.pop()


def first_variable(names: Iterable[str]) -> tuple[str, str] | None:
    """The name and value of the first of these variables that is set."""
    return next(((n, value) for n in names if (value := os.environ.get(n, "").strip())), None)


def _own_url(prefix: str) -> str:
    provider = PROVIDERS[prefix]
    if found := first_variable(provider.url_variables):
        source, url = found
        if provider.port and "://" not in url:
            url = f"http://{url}" if ":" in url else f"http://{url}:{provider.port}"
        return _checked(url, source)
    if provider.url is None:
        raise DiplolensError(f"{prefix}: models need an address in {provider.url_variables[0]}.")
    return provider.url


def _checked(url: str, source: str = "--base-url, or the address after @,") -> str:
    with suppress(InvalidURL, ValueError):  # Reading the port checks its range.
        if URL(url).scheme in ("http", "https") and URL(url).host and urlsplit(url).port != 0:
            return url
    raise DiplolensError(f"{source} must look like http://localhost:8080/v1.")


def is_unchosen(spec: str, settings: Settings) -> bool:
    """Whether only an unchosen diplolens.toml names this model."""
    options = [option for option, model in settings.models.items() if model == spec]
    return bool(options) and settings.unchosen.issuperset(options)


def is_providers_host(address: Address, prefix: str) -> bool:
    """Its own host, or the one in its variable if that is a proxy here or it has no own host."""
    provider = PROVIDERS[prefix]
    moved = address.prefix == prefix and not address.given and address.is_local
    own = provider.url or (first_variable(provider.url_variables) and _own_url(prefix))
    return moved or bool(own and same_origin(URL(own), URL(address.url)))


def same_origin(first: URL, second: URL) -> bool:
    return (first.scheme, first.netloc) == (second.scheme, second.netloc)
