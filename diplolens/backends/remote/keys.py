"""Which key goes to which host. No key goes to two."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from diplolens.backends.remote.addresses import (
    Address,
    address_of,
    first_variable,
    is_providers_host,
    is_remote,
    remote_names,
)
from diplolens.backends.remote.providers import PROVIDERS
from diplolens.errors import DiplolensError
from diplolens.settings import Model, Settings


@dataclass(frozen=True)
class Key:
    source: str
    """The variable that holds it."""
    value: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)


def key_for(address: Address, settings: Settings) -> Key | None:
    """The key that is meant for this host, if there is one."""
    if address.host in settings.api_keys:
        return Key("DIPLOLENS_API_KEYS", settings.api_keys[address.host].get_secret_value().strip())
    # An address from a file that the user did not choose gets only that file's own key.
    allowed = not address.unchosen or "api_key" in settings.unchosen
    if settings.api_key and allowed and address.host == _default_key_host(settings, address):
        return Key("DIPLOLENS_API_KEY", settings.api_key.get_secret_value().strip())
    return _provider_key(address)


def _default_key_host(settings: Settings, extra: Address | None = None) -> str | None:
    """The one host that gets `api_key`. `extra` counts if the settings name no remote model."""
    addresses = [address_of(name, settings) for name in remote_names(settings)]
    addresses = addresses or ([extra] if extra else [])
    addresses = [address for address in addresses if address.host not in settings.api_keys]
    if len({address.host for address in addresses}) > 1:
        addresses = [address for address in addresses if not _provider_key(address)]
    hosts = list(dict.fromkeys(address.host for address in addresses))
    main = address_of(str(settings.model), settings) if is_remote(settings.model) else None
    if len(hosts) > 1 and main not in addresses:
        raise _several_hosts(hosts)
    return hosts[0] if hosts else None


def with_bound_key(settings: Settings, model: Model) -> Settings:
    """The settings with `api_key` tied to its host, for opening this model and then others."""
    if settings.api_key and is_remote(model) and not remote_names(settings):
        keys = {address_of(str(model), settings).host: settings.api_key}
        return settings.model_copy(update={"api_key": None, "api_keys": keys | settings.api_keys})
    return settings


def check_one_host(systems: Iterable[Settings]) -> None:
    """Refuse systems that would each send the same `api_key` to another host."""
    hosts = defaultdict[object, set[str]](set)
    for settings in systems:
        if settings.api_key and (host := _default_key_host(settings)):
            hosts[settings.api_key].add(host)
    if several := next((own for own in hosts.values() if len(own) > 1), None):
        raise _several_hosts(sorted(several))


def _several_hosts(hosts: Iterable[str]) -> DiplolensError:
    return DiplolensError(
        f"DIPLOLENS_API_KEY could be for {' or '.join(hosts)}, so it was not sent. "
        """Give each host its key: DIPLOLENS_API_KEYS='{"HOST": "KEY"}'."""
    )


def _provider_key(address: Address) -> Key | None:
    """From the variable of the provider whose host this is, whatever the model is called."""
    for prefix, provider in PROVIDERS.items():
        if (found := first_variable(provider.key_variables)) and is_providers_host(address, prefix):
            variables = provider.account_variables.items()
            account = {header: os.environ[name] for header, name in variables if os.getenv(name)}
            return Key(*found, account)
    return None
