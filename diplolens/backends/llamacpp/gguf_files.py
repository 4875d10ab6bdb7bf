"""Finding the GGUF file that `hf:REPO[@REVISION][:FILE]` stands for."""

import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from diplolens import hub
from diplolens.errors import DiplolensError

_PREFERRED = ("Q4_0", "Q4_K_M", "Q5_K_M", "Q8_0")
"""Q4_0 reads prompts fastest on a CPU."""
_NOT_A_MODEL = re.compile(r"mmproj|imatrix|(mtp|eagle3|dflash|dspark)-|(?i:Q4_0_[48]_[48])")
"""Image projectors, importance matrices, draft heads, and layouts that llama.cpp has dropped."""
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")
_CONVERTED_SHARE = 0.31
"""About what is left of a large model's size once it is converted."""


class Conversion(NamedTuple):
    identity: str
    """As `LlamaCpp` gives it for the converted file."""
    source_size: float
    """Bytes."""


KNOWN_CONVERSIONS = {
    "HuggingFaceTB--SmolLM3-3B.gguf": Conversion(
        "gguf:882e056d744aaf1fcea5d84426016a554b4dc417a385b1b4736d94c6b10455cb", 6.15e9
    ),
}
"""By file name, what a pinned model converts to. A run can start without such a file."""


class HubModel:
    """A model on the hub. In place of FILE, the reference may name a quantisation.

    Only `fetch` downloads weights.
    """

    def __init__(self, reference: str, cache: Path) -> None:
        self._model, _, self._wanted = reference.partition(":")
        self._converted = cache / "models" / _converted_name(self._model)
        self.known = None if self._wanted else KNOWN_CONVERSIONS.get(self._converted.name)

    @property
    def name(self) -> str:
        return Path(self._shards[0]).name if self._shards else self._converted.name

    @property
    def is_on_disk(self) -> bool:
        if self._shards:
            return not hub.missing(self._model, self._shards)
        return self._converted.exists()

    @cached_property
    def size(self) -> float:
        """About the bytes of the GGUF."""
        if self._shards:
            return hub.size_of(self._model, self._shards)
        return _CONVERTED_SHARE * self._source_size

    def fetch(self, *, progress: bool) -> Path:
        """The file, or its first shard with the others beside it."""
        if self._shards:
            hub.announce_download(self._model, self._shards, needed_at_fast=False)
            first, *_ = (hub.fetch(self._model, name) for name in self._shards)
            return first
        if not self._converted.exists():
            from diplolens.backends.llamacpp.convert import convert

            self._announce_conversion()
            self._converted.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(f"{self._converted}.lock"):
                if not self._converted.exists():
                    convert(self._model, self._files, self._converted, progress=progress)
        return self._converted

    def _announce_conversion(self) -> None:
        if self._has_source:
            step = f"Converting {self._model} to a GGUF of about {hub.shown_size(self.size)}"
        else:
            download = hub.shown_size(self._source_size)
            step = f"Downloading {self._model} ({download}), and converting it to a smaller GGUF"
        hub.announce(step, needed_at_fast=False)

    @cached_property
    def _shards(self) -> list[str]:
        """The repository's files that make up the GGUF. Empty for a model that is converted."""
        if self.known or (not self._wanted and self._converted.exists()):
            return []
        if self._wanted.lower().endswith(".gguf"):
            return _shards_of(self._wanted)
        cached = _best(hub.cached_files(self._model), self._wanted)
        if chosen := cached or _best(self._files, self._wanted):
            return _shards_of(chosen)
        if self._wanted:
            raise DiplolensError(
                f"{self._wanted} is not a GGUF file, nor a quantisation that {self._model} has. "
                "Write hf:REPO:FILE.gguf."
            )
        return []

    @cached_property
    def _has_source(self) -> bool:
        """Whether the hub's cache has all that a conversion needs."""
        from diplolens.backends.llamacpp.convert import is_convertible

        return not self._wanted and is_convertible(self._model, hub.cached_files(self._model))

    @cached_property
    def _files(self) -> list[str]:
        return (hub.cached_files if self._has_source else hub.remote_files)(self._model)

    @cached_property
    def _source_size(self) -> float:
        from diplolens.backends.llamacpp.convert import source_of

        if self.known:
            return self.known.source_size
        return hub.size_of(self._model, source_of(self._model, self._files).shards)


def from_hub(reference: str, cache: Path, *, progress: bool) -> Path:
    return HubModel(reference, cache).fetch(progress=progress)


def _converted_name(model: str) -> str:
    repo, revision = hub.repo_and_revision(model)
    usual = (repo, revision) == hub.repo_and_revision(repo)
    return f"{(repo if usual else model).replace('/', '--')}.gguf"


def _best(names: Iterable[str], quantisation: str) -> str | None:
    """The model with that quantisation. Without one, a preferred model, or else the first."""
    models = sorted(
        name
        for name in names
        if name.endswith(".gguf") and not _NOT_A_MODEL.search(name.rpartition("/")[2])
    )
    matching = (
        name
        for tag in ([quantisation] if quantisation else _PREFERRED)
        for name in models
        if re.search(rf"(?<![a-z0-9]){re.escape(tag)}[.-]", name, re.IGNORECASE)
    )
    return next(matching, models[0] if models and not quantisation else None)


def _shards_of(name: str) -> list[str]:
    if not (match := _SHARD.search(name)):
        return [name]
    return [_SHARD.sub(f"-{n:05}-of-{match[2]}.gguf", name) for n in range(1, int(match[2]) + 1)]
