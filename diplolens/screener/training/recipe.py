"""The options of `fit`."""

from collections.abc import Sequence
from dataclasses import dataclass

from diplolens.codebook.schema import Codebook
from diplolens.screener.training.examples import Example
from diplolens.storage import migrations
from diplolens.storage.hashing import VERSION, content_hash

DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclass(frozen=True)
class Recipe:
    encoder: str = DEFAULT_ENCODER
    epochs: int = 3
    seed: int = 0
    second_encoder: str | None = None
    """A larger one, which reads the close calls at `balanced`."""

    def hash(self, examples: Sequence[Example], codebook: Codebook, version: int = VERSION) -> str:
        options = self.encoder, self.epochs, self.seed
        if version == 1 and not self.second_encoder:
            known = ((e, targets) for e in examples if (targets := e.targets(codebook)))
            return migrations.training_hash(options, codebook.definition_hashes, known)
        return training_hash((*options, self.second_encoder), examples, codebook)


def training_hash(options: object, examples: Sequence[Example], codebook: Codebook) -> str:
    """The hash of the options and the data, used to find a checkpoint to resume."""
    posts = [
        (
            e.post.text,
            e.post.account,
            e.post.kind,
            e.post.context,
            e.actor,
            e.targets(codebook),
            e.origins,
        )
        for e in examples
    ]
    return content_hash("training", options, codebook.definition_hashes, posts)[:16]
