"""Settings: from arguments, then DIPLOLENS_* variables, then a TOML file."""

import logging
import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import platformdirs
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from diplolens.errors import DiplolensError, describe, explained

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from diplolens.agents.agent import Agent
    from diplolens.backends.base import Backend

    Model = str | Path | Backend | BaseChatModel
else:
    Model = Agent = Any  # Importing their classes to check them would slow every command.

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM3-3B"
FOLDER_FILE = Path("diplolens.toml")
"""Read unless `config` names a file. It may have come with a download, so it is not trusted."""
_MODEL_OPTIONS = ("model", "detector_model", "extractor_model", "adjudicator_model")
_ONLY_IF_CHOSEN = ("langsmith", "ray")
_log = logging.getLogger(__name__)


def _cores() -> int:
    """Physical cores that this process may use. A core's second thread slows llama.cpp."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DIPLOLENS_", env_ignore_empty=True, frozen=True)

    config: Path | None = None
    unchosen: frozenset[str] = Field(default=frozenset(), repr=False, exclude=True)
    """Filled in by diplolens: the settings that came from a file that the user did not name."""

    effort: Literal["fast", "balanced", "thorough"] = "balanced"
    codebook: Path | None = None
    fitted: Path | None = None
    accounts: Path | None = None
    accounts_actor_column: str | None = None
    actor: str | None = None
    screener: bool = True
    calibration: Literal["fitted", "probes"] = "fitted"
    system: Literal["agents", "one-call", "few-shot"] = "agents"
    examples: Path | None = None
    agents: Sequence[Agent] = ()

    model: Model = DEFAULT_MODEL
    detector_model: Model | None = None
    extractor_model: Model | None = None
    adjudicator_model: Model | None = None

    threads: PositiveInt = Field(default_factory=_cores)
    gpu_layers: int = -1
    context: PositiveInt | None = None

    base_url: str | None = Field(default=None, repr=False)
    api_key: SecretStr | None = None
    api_keys: dict[str, SecretStr] = {}
    """By host, such as `api.together.xyz` or `localhost:8000`."""
    concurrency: PositiveInt = 8
    timeout: PositiveFloat = 120
    batch_api: bool = False
    max_cost: NonNegativeFloat | None = None
    input_price: NonNegativeFloat | None = None
    output_price: NonNegativeFloat | None = None

    ray: str | None = None
    ray_workers: PositiveInt | None = None

    cache: Path = Field(default_factory=lambda: platformdirs.user_cache_path("diplolens"))
    langsmith: bool = False
    progress: bool = False

    if not TYPE_CHECKING:  # Type checkers should see the fields as the arguments.

        def __init__(self, **values: Any) -> None:
            try:
                super().__init__(**values)
            except ValidationError as error:
                raise DiplolensError(f"A setting is wrong: {describe(error)}") from None
            except SettingsError as error:
                raise DiplolensError(f"A DIPLOLENS_ variable is not valid JSON: {error}") from None

    @property
    def models(self) -> dict[str, Model]:
        """The models that are set, by option, with `model` first."""
        return {name: own for name in _MODEL_OPTIONS if (own := getattr(self, name)) is not None}

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        from_file = _from_file(env_settings() | init_settings())
        return init_settings, env_settings, InitSettingsSource(settings_cls, from_file)


def _from_file(given: dict[str, Any]) -> dict[str, Any]:
    """The file's settings that were not given in another way."""
    chosen = given.get("config")
    path = Path(chosen).expanduser() if chosen else FOLDER_FILE
    if not chosen and not path.is_file():
        return {}
    try:
        with explained():
            stated = tomllib.loads(path.read_text("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise DiplolensError(f"{path} is not valid TOML: {error}") from None
    if stated.keys() & {"config", "unchosen"}:
        raise DiplolensError(f"{path} cannot set config or unchosen.")
    values = {name: value for name, value in stated.items() if name not in given}
    if chosen:
        return values
    for name in _ONLY_IF_CHOSEN:
        if values.pop(name, None):
            _log.warning(
                "%s sets %s, which is ignored. If you trust that file, add --config %s.",
                *(path.resolve(), name, path),
            )
    return values | {"unchosen": frozenset(values)}
