"""Fetching model files from the Hugging Face hub, once. A model is named REPO or REPO@REVISION."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub.constants

from diplolens.errors import DiplolensError

PINNED = {
    "FacebookAI/xlm-roberta-large": "c23d21b0620b635a76227c604d44e43a9f0ee389",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM3-3B": "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    "ibm-granite/granite-3.3-2b-instruct": "707f574c62054322f6b5b04b6d075f0a8f05e0f0",
    "ibm-granite/granite-embedding-107m-multilingual": "d6cffd338414d6a1c1f5decfad5fec62eebc90d5",
    "ibm-granite/granite-embedding-278m-multilingual": "a9cb5338491faf32b73dd17b714a31821c021bbf",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": (
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
    ),
}
"""The commit that a name without a revision means. Shipped weights and calibrations need it."""
_KEPT_UP_TO = 1e9
"""Bytes. A smaller download stays in the hub's cache, even if it was needed only once."""
_log = logging.getLogger(__name__)
# With a timeout of over 24 days, opening a connection fails with an overflow.
huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT = min(
    huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600
)


def repo_and_revision(model: str) -> tuple[str, str]:
    repo, _, revision = (model, "", "") if Path(model).is_dir() else model.partition("@")
    return repo, revision or PINNED.get(repo, "main")


def pinned(model: str) -> str:
    """REPO@COMMIT, for the commit that this name means here and now. A folder stays as it is."""
    if Path(model).is_dir():
        return model
    return f"{repo_and_revision(model)[0]}@{fetch(model, 'config.json').parent.name}"


def fetch(model: str, name: str, *, cache: Path | None = None) -> Path:
    """A file of a hub repository or of a local folder. A cached file needs no network.

    A file that the hub's cache lacks is downloaded into `cache`, if that is given.
    """
    if Path(model).is_dir():
        return Path(model, name)
    repo, revision = repo_and_revision(model)
    with explained(f"{name} of {model}"):
        return _cached(model, name) or Path(
            huggingface_hub.hf_hub_download(repo, name, revision=revision, cache_dir=cache)
        )


def missing(model: str, names: Sequence[str]) -> list[str]:
    """Those of the files that `fetch` would download."""
    return [] if Path(model).is_dir() else [name for name in names if not _cached(model, name)]


def size_of(model: str, names: Sequence[str]) -> int:
    """The bytes of these files together. None of them is downloaded."""
    repo, revision = repo_and_revision(model)

    def size(name: str) -> int:
        if cached := _cached(model, name):
            return cached.stat().st_size
        with explained(f"{name} of {model}"):
            file = huggingface_hub.hf_hub_download(repo, name, revision=revision, dry_run=True)
        return file.file_size or 0

    return sum(map(size, names))


def shown_size(size: float) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e8 else f"{size / 1e6:.0f} MB"


def announce(step: str, *, needed_at_fast: bool) -> None:
    """Tell the user of a long step. It is a warning, so that Python shows it by default too."""
    advice = "" if needed_at_fast else " --effort fast does without this model."
    _log.warning("%s. This is done once.%s", step, advice)


def announce_download(model: str, names: Sequence[str], *, needed_at_fast: bool) -> None:
    """Give the size of those of the files that are not here yet, if there are any."""
    if absent := missing(model, names):
        repo, size = repo_and_revision(model)[0], shown_size(size_of(model, absent))
        announce(f"Downloading {repo} ({size})", needed_at_fast=needed_at_fast)


@contextmanager
def temporary_files(model: str, names: Sequence[str], scratch: Path) -> Iterator[list[Path]]:
    """The files, of which a large download is deleted once the block has ended well."""
    size = size_of(model, missing(model, names))
    # After an interruption, the files that are already in the scratch folder are used again.
    cache = scratch if size > _KEPT_UP_TO or scratch.exists() else None
    yield [fetch(model, name, cache=cache) for name in names]
    shutil.rmtree(scratch, ignore_errors=True)


def remote_files(model: str) -> list[str]:
    repo, revision = repo_and_revision(model)
    with explained(model):
        info = huggingface_hub.model_info(repo, revision=revision)
    return [file.rfilename for file in info.siblings or []]


def cached_files(model: str) -> list[str]:
    repo, _ = repo_and_revision(model)
    folder = Path(huggingface_hub.constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}")
    names = {
        file.relative_to(snapshot).as_posix()
        for snapshot in folder.glob("snapshots/*")
        for file in snapshot.rglob("*")
    }
    return [name for name in names if _cached(model, name)]


def _cached(model: str, name: str) -> Path | None:
    repo, revision = repo_and_revision(model)
    found = huggingface_hub.try_to_load_from_cache(repo, name, revision=revision)
    return Path(found) if isinstance(found, str) else None


@contextmanager
def explained(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub client's errors have no common base.
        cause = str(error).strip().partition("\n")[0]
        raise DiplolensError(
            f"Could not download {what}: {cause}\n"
            "Check the name, your connection and your free disk space, then run the command again. "
            "Behind a firewall, set HF_ENDPOINT to a mirror, or copy ~/.cache/huggingface and "
            "diplolens's cache (on Linux, ~/.cache/diplolens) from a machine that has the model."
        ) from None
