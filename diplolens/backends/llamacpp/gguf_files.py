"""Finding the GGUF file that `hf:REPO[@REVISION][:FILE]` stands for."""

import re
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from diplolens.errors import DiplolensError
from diplolens.hub import cached_files, fetch, remote_files, repo_and_revision

_PREFERRED = ("Q4_0", "Q4_K_M", "Q5_K_M", "Q8_0")
"""Q4_0 reads prompts fastest on a CPU."""
_NOT_A_MODEL = re.compile(r"mmproj|imatrix|(mtp|eagle3|dflash|dspark)-|(?i:Q4_0_[48]_[48])")
"""Image projectors, importance matrices, draft heads, and layouts that llama.cpp has dropped."""
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def from_hub(reference: str, cache: Path, *, progress: bool) -> Path:
    """The file, or its first shard. In place of FILE, the reference may name a quantisation."""
    model, _, wanted = reference.partition(":")
    converted = cache / "models" / _converted_name(model)
    if not wanted and converted.exists():
        return converted
    files = cached_files(model)
    if chosen := wanted if wanted.lower().endswith(".gguf") else _best(files, wanted):
        return _fetch_shards(model, chosen)

    from diplolens.backends.llamacpp.convert import convert, is_convertible

    if wanted or not is_convertible(model, files):
        files = remote_files(model)
    if chosen := _best(files, wanted):
        return _fetch_shards(model, chosen)
    if wanted:
        raise DiplolensError(
            f"{wanted} is not a GGUF file, nor a quantisation that {model} has. "
            "Write hf:REPO:FILE.gguf."
        )
    converted.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{converted}.lock"):
        if not converted.exists():
            convert(model, files, converted, progress=progress)
    return converted


def _converted_name(model: str) -> str:
    repo, revision = repo_and_revision(model)
    usual = (repo, revision) == repo_and_revision(repo)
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


def _fetch_shards(model: str, name: str) -> Path:
    """The first shard, with the others beside it."""
    if not (match := _SHARD.search(name)):
        return fetch(model, name)
    parts = range(1, int(match[2]) + 1)
    first, *_ = (fetch(model, _SHARD.sub(f"-{n:05}-of-{match[2]}.gguf", name)) for n in parts)
    return first
