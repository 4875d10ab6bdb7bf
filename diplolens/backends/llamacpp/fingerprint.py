"""A GGUF file's hash, remembered until the file changes, as hashing gigabytes takes seconds."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from diplolens.atomic import replacing
from diplolens.backends.llamacpp.context import stored_template
from diplolens.errors import DiplolensError
from diplolens.storage.hashing import version_of

_CLOCK_STEP = 2
"""Seconds. On the coarsest file systems, two writes this close can leave the same times."""


class Fingerprint(NamedTuple):
    digest: str
    chat_template: str | None


def fingerprint(path: Path, cache: Path | None) -> Fingerprint:
    version = version_of(path)
    if cache is None or time.time() - max(version.modified, version.changed) / 1e9 < _CLOCK_STEP:
        return _read(path)
    key = hashlib.sha256(repr(tuple(version)).encode()).hexdigest()
    record = cache / "fingerprints" / f"{key}.json"
    with suppress(OSError, TypeError, ValueError):
        return Fingerprint(**json.loads(record.read_bytes()))
    found = _read(path)
    with suppress(OSError):  # A cache that cannot be written only costs time.
        record.parent.mkdir(parents=True, exist_ok=True)
        with replacing(record) as partial:
            partial.write_text(json.dumps(found._asdict()))
    return found


def _read(path: Path) -> Fingerprint:
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise DiplolensError(f"{path} is not a GGUF file.")
        return Fingerprint(hashlib.file_digest(file, "sha256").hexdigest(), stored_template(path))
