"""The options of `fit`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from diplolens.codebook.schema import Codebook
from diplolens.screener.training.examples import Example

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Recipe:
    encoder: str = DEFAULT_ENCODER
    epochs: int = 3
    seed: int = 0

    def digest(self, examples: Sequence[Example], codebook: Codebook) -> str:
        return fingerprint(self, examples, codebook)


def fingerprint(recipe: object, examples: Sequence[Example], codebook: Codebook) -> str:
    """By which a training knows its own earlier work."""
    hashed = hashlib.sha256(repr((recipe, codebook.definition_hashes)).encode())
    for example in examples:
        post = repr(example.post).replace(", context=None)", ")")
        hashed.update(f"({post}, {example.actor!r}, {example.targets(codebook)!r})".encode())
    return hashed.hexdigest()[:16]
