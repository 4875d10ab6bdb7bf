"""Finding the GGUF file that `hf:REPO[:FILE]` stands for."""

import re
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock

from diplolens.errors import DiplolensError
from diplolens.hub import cached_files, fetch, remote_files

_PREFERRED = ("q4_0", "q4_k_m", "q5_k_m", "q8_0")
"""Q4_0 reads prompts fastest on a CPU."""
_SHARD = re.compile(r"-(\d{5})-of-(\d{5})\.gguf$")


def from_hub(reference: str, cache: Path, *, progress: bool) -> Path:
    repo, _, name = reference.partition(":")
    converted = cache / "models" / f"{repo.replace('/', '--')}.gguf"
    if not name and converted.exists():
        return converted
    if chosen := name or _best(cached_files(repo)) or _best(remote_files(repo)):
        if not chosen.lower().endswith(".gguf"):
            raise DiplolensError(f"{chosen} is not a GGUF file. Write hf:REPO:FILE.gguf.")
        first, *_ = (fetch(repo, shard) for shard in _shards(chosen))
        return first

    from diplolens.backends.llamacpp.convert import convert

    converted.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{converted}.lock"):
        if not converted.exists():
            convert(repo, remote_files(repo), converted, progress=progress)
    return converted


def _best(names: Iterable[str]) -> str | None:
    models = sorted(name for name in names if name.endswith(".gguf") and "mmproj" not in name)
    ranked = (name for kind in (*_PREFERRED, "") for name in models if kind in name.lower())
    return next(ranked, None)


def _shards(name: str) -> list[str]:
    if not (match := _SHARD.search(name)):
        return [name]
    parts = range(1, int(match[2]) + 1)
    return [_SHARD.sub(f"-{part:05}-of-{match[2]}.gguf", name) for part in parts]
