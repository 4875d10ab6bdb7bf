"""The options of `fit`."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from diplolens.signals.codebook import Codebook
from diplolens.training.examples import Example

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Recipe:
    encoder: str = DEFAULT_ENCODER
    epochs: int = 3
    seed: int = 0

    def digest(self, examples: Sequence[Example], codebook: Codebook) -> str:
        hashed = hashlib.sha256(repr((self, codebook.meanings)).encode())
        for example in examples:
            hashed.update(repr((example.post, example.actor, example.targets(codebook))).encode())
        return hashed.hexdigest()[:16]
