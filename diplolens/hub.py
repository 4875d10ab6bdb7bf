"""Fetching model files from the Hugging Face hub, once."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub.constants

from diplolens.errors import DiplolensError


def fetch(repo: str, name: str) -> Path:
    """A file of a hub repository or of a local folder. A cached file needs no network."""
    if Path(repo).is_dir():
        return Path(repo, name)
    with explained(f"{name} of {repo}"):
        cached = huggingface_hub.try_to_load_from_cache(repo, name)
        return Path(
            cached if isinstance(cached, str) else huggingface_hub.hf_hub_download(repo, name)
        )


def remote_files(repo: str) -> list[str]:
    with explained(repo):
        return [file.rfilename for file in huggingface_hub.model_info(repo).siblings or []]


def cached_files(repo: str) -> list[str]:
    folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    return [
        file.relative_to(snapshot).as_posix()
        for snapshot in folder.glob("snapshots/*")
        for file in snapshot.rglob("*")
    ]


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client's errors have no common base.
        cause = str(error).strip().partition("\n")[0]
        raise DiplolensError(
            f"Could not download {what}: {cause}\n"
            "Check the name, your connection and your free disk space, then run the command again. "
            "Behind a firewall, set HF_ENDPOINT to a mirror, or copy ~/.cache/huggingface "
            "from a machine that has the model."
        ) from None
