"""Hashes that are stored in files, and so must never depend on a name in the code."""

import hashlib
import json

VERSION = 2
"""Raising it needs the hashes of this version in `migrations`, or stored work is lost."""


def content_hash(purpose: str, *data: object) -> str:
    """SHA-256, in hex, of JSON data. A tuple counts as the list of its values."""
    return hashlib.sha256(json.dumps([VERSION, purpose, *data]).encode()).hexdigest()
