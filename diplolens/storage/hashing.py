"""Hashes that are stored in files, and so must never depend on a name in the code."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

VERSION = 2
"""Raising it needs the hashes of this version in `migrations`, or stored work is lost."""


class FileVersion(NamedTuple):
    """Differs once the file has changed, so a hash of the file can be kept under it."""

    path: Path
    inode: int
    size: int
    modified: int
    changed: int
    """A program can put the modification time back, but not this one."""


def version_of(path: Path) -> FileVersion:
    stat = path.stat()
    return FileVersion(
        path.resolve(), stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
    )


def content_hash(purpose: str, *data: object) -> str:
    """SHA-256, in hex, of JSON data. A tuple counts as the list of its values."""
    return hashlib.sha256(json.dumps([VERSION, purpose, *data]).encode()).hexdigest()
