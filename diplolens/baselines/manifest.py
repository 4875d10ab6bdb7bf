"""The folder that `diplolens baseline` writes."""

import json
from typing import Literal, Self

from diplolens.screener.training.directory import TrainingDirectory
from diplolens.settings import Settings
from diplolens.signals.weights import DefinitionHashes, Thresholds
from diplolens.storage.stored import Stored

MANIFEST, _RESULTS = "baseline.json", "results.json"
ANY_LANGUAGE = "any"
LLM = "llm"
"""In place of a hub model's name: the configured LLM."""


class Baseline(Stored):
    format: Literal[1] = 1
    system: Literal["encoder", "propaltl"]
    encoders: dict[str, str]
    """The base model for each language. Its tuned weights are in LANGUAGE.safetensors."""
    definition_hashes: DefinitionHashes
    untaught: list[str]
    """Those of which the training posts said nothing. They get no probability."""
    tokens: int
    thresholds: Thresholds = Thresholds()
    features: bool = False
    columns: tuple[str, ...] = ()
    emotions: dict[str, str]
    """For each language, what names the emotion that goes into the second segment."""
    languages: list[str]

    def install(self, directory: TrainingDirectory, results: object) -> None:
        (directory.work / _RESULTS).write_text(json.dumps(results, indent=1) + "\n", "utf-8")
        directory.install(self, [_RESULTS, *(f"{name}.safetensors" for name in self.encoders)])

    @classmethod
    def of(cls, settings: Settings) -> Self | None:
        """The baseline that `--fitted` names, if it names one."""
        if settings.system == "agents" and settings.fitted:
            path = settings.fitted / MANIFEST
            return cls.load(path) if path.is_file() else None
        return None


def second_segment(actor: str | None, kind: str | None, emotion: str | None) -> str:
    """PropaLTL's context."""
    return f"Country: {actor or 'other'}. Type: {kind or 'post'}. Emotion: {emotion or 'unknown'}."
