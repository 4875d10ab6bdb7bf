"""From a model's name to its backend. Each library is imported only when it is needed."""

from pathlib import Path
from typing import Any

from diplolens.backends.base import Backend
from diplolens.backends.dispatch import CallLog
from diplolens.errors import DiplolensError
from diplolens.settings import DEFAULT_MODEL, Model, Settings


def open_backend(
    model: Model, settings: Settings, jobs: CallLog, *, offline: bool = False
) -> Backend:
    """With `offline`, the backend is only for estimates, so it needs no key and no weights."""
    if isinstance(model, Backend):
        return model
    if isinstance(model, str | Path):
        if str(model).startswith("hf:"):
            return _from_hub(str(model).removeprefix("hf:"), settings, offline)
        if path := _local_file(str(model), settings):
            from diplolens.backends.llamacpp.backend import LlamaCpp

            return LlamaCpp(path, **_local_options(settings))

    from diplolens.backends.remote import opening as remote

    if isinstance(model, str):
        return remote.from_name(model, settings, jobs, offline=offline)
    return remote.from_object(model, settings)


def _from_hub(reference: str, settings: Settings, offline: bool) -> Backend:
    if settings.base_url and settings.models == {"model": DEFAULT_MODEL}:
        raise DiplolensError("--base-url needs --model, with the name that the server knows.")
    from diplolens.backends.llamacpp.backend import LlamaCpp
    from diplolens.backends.llamacpp.deferred import DeferredLlamaCpp
    from diplolens.backends.llamacpp.gguf_files import HubModel

    model = HubModel(reference, settings.cache)
    if (model.known or offline) and not model.is_on_disk:
        return DeferredLlamaCpp(model, settings.progress, **_local_options(settings))
    return LlamaCpp(model.fetch(progress=settings.progress), **_local_options(settings))


def _local_options(settings: Settings) -> dict[str, Any]:
    return settings.model_dump(include={"threads", "gpu_layers", "context", "cache"})


def _local_file(spec: str, settings: Settings) -> Path | None:
    if spec.startswith("openai:") or "@http" in spec:
        return None
    if (path := Path(spec).expanduser()).is_file():
        return path
    if settings.base_url or (":" in spec[2:] and not spec.lower().endswith(".gguf")):
        return None
    raise DiplolensError(
        f"There is no model file at {spec}. "
        "A model is a GGUF path, hf:REPO[:FILE] or provider:model."
    )
