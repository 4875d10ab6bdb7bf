"""The fitted folder: everything that `fit` learned."""

import hashlib
from functools import cached_property, lru_cache
from pathlib import Path
from threading import Lock
from typing import Literal

from pydantic import Field

from diplolens.calibration.weights import ModelCalibration, Rule
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.hub import announce_download
from diplolens.posts.text import plain, words
from diplolens.screener.authors.model import SHIPPED, AuthorModel
from diplolens.screener.encoder import Encoder, Vocabulary
from diplolens.screener.heads import Head, Heads
from diplolens.screener.ngrams import NgramModel
from diplolens.screener.reader import Reader
from diplolens.signals.weights import Blend, DefinitionHashes, Thresholds
from diplolens.storage.hashing import FileVersion, version_of
from diplolens.storage.stored import Numbers, Stored

BUILT_IN = Path(__file__).parents[1] / "fitted"
MANIFEST, ENCODER, NGRAMS = "fitted.json", "encoder.onnx", "ngrams.npz"
AUTHORS, MODELS = "authors", "models"
SECOND_ENCODER, HELD_OUT = "second.onnx", "held_out.npy"
PARTS = (ENCODER, NGRAMS, AUTHORS, MODELS, SECOND_ENCODER, "second.npz", HELD_OUT)


SECOND = "second encoder"
"""The name of its signals."""


class Second(Numbers):
    """The second encoder."""

    base: str
    base_digest: str
    rules: dict[str, Rule]
    """How far it moves each label from where the screener left it."""


class Manifest(Stored):
    format: Literal[1, 2] = 2
    """Also the version of the hash in `recipe`."""
    base: str
    """The hub model, or the folder, that has the tokenizer and the word embeddings."""
    base_digest: str
    recipe: str
    """The hash of the examples and options, so that `fit` does not train on them twice."""
    definition_hashes: DefinitionHashes
    blends: dict[str, Blend]
    """For those outputs that the training posts said something about."""
    thresholds: Thresholds
    actors: dict[str, str]
    """The ids and names of the actors that the author model tells apart, in its order."""
    languages: list[str]
    second: Second | None = None
    recall: dict[str, float] = Field(default_factory=dict)
    """The screener's, on the held-out posts."""
    heads: Heads | None = None
    """Of a quick fit. All else in the folder is then a copy of the weights that it built on."""


def calibration_file(folder: Path, model: str) -> Path:
    return folder / MODELS / f"{hashlib.sha256(model.encode()).hexdigest()[:16]}.json"


class Fitted:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder or BUILT_IN
        for name in (MANIFEST, ENCODER, NGRAMS):
            if not (self.folder / name).is_file():
                raise DiplolensError(
                    f"{self.folder} is not a fitted folder: it has no {name}. "
                    "If `diplolens fit` was interrupted, run it again."
                )
        self.manifest = Manifest.load(self.folder / MANIFEST)

    def screened(self, codebook: Codebook, *, unseen: bool = False) -> frozenset[str]:
        """The labels that the encoders or a head have learned, as they are now defined."""
        alone = (label for label, head in self.heads(codebook).items() if head.threshold)
        return self.encoded(codebook, unseen=unseen).union(alone)

    def encoded(self, codebook: Codebook, *, unseen: bool = False) -> frozenset[str]:
        """The encoders' labels that still mean what they did when they were learned.

        With `unseen`, also those that no training post had, which the screener never gives.
        """
        same = codebook.definition_hashes.items() & self.manifest.definition_hashes.items()
        blends = self.manifest.blends
        found = {
            label for label, _ in same if label in blends and (unseen or blends[label].learned)
        }
        techniques = any(technique.id in found for technique in codebook.techniques)
        return frozenset(found | {PROPAGANDA} if techniques else found)

    def new_labels(self, codebook: Codebook) -> frozenset[str]:
        """Those that it has not been trained on, as they are now defined."""
        return frozenset(x.id for x in codebook.labels) - self.screened(codebook, unseen=True)

    def heads(self, codebook: Codebook) -> dict[str, Head]:
        """Those whose labels still mean the same."""
        hashes = codebook.definition_hashes | {PROPAGANDA: None}
        if PROPAGANDA in self.encoded(codebook):
            hashes[PROPAGANDA] = self.manifest.definition_hashes[PROPAGANDA]
        stored = self.manifest.heads.labels if self.manifest.heads else {}
        return {x: head for x, head in stored.items() if head.definition_hash == hashes.get(x)}

    def suits(self, codebook: Codebook) -> bool:
        """False if it knows none of the codebook's labels, or was fitted to one that this lacks."""
        coded = self.manifest.heads.scores if self.manifest.heads else {}
        return bool(self.screened(codebook)) and {*coded} <= {*codebook.outputs}

    def log_odds(self, author: str, text: str) -> dict[str, float]:
        """The screener's, for all that it was trained on. `author` is the encoder's context."""
        scores = self.reader.read(author, plain(text), words(text)).log_odds.T.tolist()
        return {
            label: blend.encoder * encoder + blend.ngrams * ngrams + blend.bias
            for label, (encoder, ngrams) in zip(
                self.manifest.definition_hashes, scores, strict=True
            )
            if (blend := self.manifest.blends.get(label))
        }

    def same_techniques(self, codebook: Codebook) -> bool:
        return codebook.definition_hashes.get(PROPAGANDA) == self.manifest.definition_hashes.get(
            PROPAGANDA
        )

    def calibration(self, model: str) -> ModelCalibration | None:
        path = calibration_file(self.folder, model)
        return ModelCalibration.load(path) if path.exists() else None

    def authors(self, codebook: Codebook) -> AuthorModel:
        folder = self.folder / AUTHORS if (self.folder / AUTHORS).is_dir() else SHIPPED
        return AuthorModel.load(folder, codebook, self.manifest.actors.values())

    @property
    def reader(self) -> Reader:
        base = self.manifest.base, self.manifest.base_digest
        return _reader(self.folder / ENCODER, self.folder / NGRAMS, *base, self.digest)

    @property
    def second_reader(self) -> Reader:
        """Its base model is downloaded when a post first needs it."""
        assert self.manifest.second is not None
        base = self.manifest.second.base, self.manifest.second.base_digest
        with _loading:
            return _reader(self.folder / SECOND_ENCODER, None, *base, self.digest)

    @cached_property
    def digest(self) -> str:
        patterns = ENCODER, NGRAMS, f"{AUTHORS}/*", "second.*"
        paths = (path for pattern in patterns for path in sorted(self.folder.glob(pattern)))
        return _digest(self.manifest.model_dump_json(exclude_unset=True), *map(version_of, paths))


@lru_cache(maxsize=8)
def _digest(manifest: str, *files: FileVersion) -> str:
    """Kept between calls, as hashing takes longer than labelling a post."""
    hashed = hashlib.sha256(manifest.encode())
    for file in files:
        hashed.update(file.path.read_bytes())
    return hashed.hexdigest()[:16]


_loading = Lock()


@lru_cache(maxsize=2)
def _reader(graph: Path, ngrams: Path | None, base: str, base_digest: str, _version: str) -> Reader:
    """Kept between calls, as loading takes far longer than labelling a few posts."""
    announce_download(base, ["model.safetensors"], needed_at_fast=graph.name != SECOND_ENCODER)
    vocabulary = Vocabulary(base)
    if vocabulary.digest != base_digest:
        raise DiplolensError(f"{base} has changed since {graph.parent} was fitted.")
    return Reader(Encoder(graph, vocabulary), NgramModel.load(ngrams) if ngrams else None)
