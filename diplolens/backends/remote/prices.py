"""What a remote model costs."""

from diplolens.backends.base import FREE, Price
from diplolens.backends.remote.addresses import Address, is_providers_host
from diplolens.backends.remote.providers import COMPATIBLE, PROVIDERS
from diplolens.errors import DiplolensError
from diplolens.settings import Settings


def price_at(address: Address, settings: Settings) -> Price | None:
    """The user's price, or else the listed one. None if it is not known."""
    if address.prefix not in PROVIDERS:
        return price_of(address.model, settings)
    if address.provider.prices is None:
        return FREE
    if given := _given(settings):
        return given
    if address.prefix != COMPATIBLE or is_providers_host(address, COMPATIBLE):
        listed = _listed(address.model, provider_id=address.provider.prices)
    else:
        listed = None if address.is_local else _listed(address.model, provider_api_url=address.url)
    return listed or (FREE if address.is_local else None)


def price_of(model: str, settings: Settings) -> Price | None:
    """For a model whose address is not known."""
    return _given(settings) or _listed(model)


def _given(settings: Settings) -> Price | None:
    if settings.input_price is not None and settings.output_price is not None:
        return Price(settings.input_price, settings.input_price, settings.output_price)
    if settings.input_price is not None or settings.output_price is not None:
        raise DiplolensError("Give both --input-price and --output-price, or neither.")
    return None


def _listed(model: str, **provider: str) -> Price | None:
    from genai_prices import Usage, calc_price

    # A thousand tokens stay below the tiers at which long prompts cost more.
    samples = (
        Usage(input_tokens=1000),
        Usage(input_tokens=1000, cache_read_tokens=1000),
        Usage(output_tokens=1000),
        Usage(input_tokens=1000, cache_write_tokens=1000),
    )
    try:
        totals = [calc_price(usage, model, **provider).total_price for usage in samples]  # type: ignore[call-overload]
    except LookupError:
        return None
    return Price(*(1000 * float(total) for total in totals))
