"""Settings: from arguments, then DIPLOLENS_* variables, then diplolens.toml."""

import os
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import platformdirs
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr, ValidationError
from pydantic_settings import (
    BaseSettings,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    TomlConfigSettingsSource,
)

from diplolens.errors import DiplolensError, describe

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

    from diplolens.agents.agent import Agent
    from diplolens.backends.base import Backend

    Model = str | Path | Backend | BaseChatModel
else:
    Model = Agent = Any  # Importing their classes to check them would slow every command.

DEFAULT_MODEL = "hf:HuggingFaceTB/SmolLM2-1.7B-Instruct"


def _cores() -> int:
    """Physical cores that this process may use. A core's second thread slows llama.cpp."""
    import psutil

    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(allowed or 1, psutil.cpu_count(logical=False) or allowed or 1)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="DIPLOLENS_", env_ignore_empty=True, toml_file="diplolens.toml", frozen=True
    )

    effort: Literal["fast", "balanced", "thorough"] = "balanced"
    codebook: Path | None = None
    fitted: Path | None = None
    accounts: Path | None = None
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
            except tomllib.TOMLDecodeError as error:
                raise DiplolensError(f"diplolens.toml is not valid TOML: {error}") from None

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, TomlConfigSettingsSource(settings_cls)
