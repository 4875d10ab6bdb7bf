"""Embeddings of texts from an untuned multilingual encoder. Texts that mean alike lie close."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Protocol

import numpy as np

from diplolens.hub import announce_download
from diplolens.posts.text import plain
from diplolens.screener.encoder import Encoder, Vocabulary
from diplolens.signals.maths import Floats

BASE = "ibm-granite/granite-embedding-107m-multilingual"
"""Run files keep its embeddings, so another base needs a migration that deletes them."""
GRAPH = Path(__file__).with_name("embedder.onnx")
DIMENSIONS = 384
_STORED = np.dtype("<f2")
_CHUNK = 512
_loading = Lock()


class EmbeddingStore(Protocol):
    def recall_embeddings(self, texts: Sequence[str]) -> Mapping[str, bytes]:
        """Those that are stored, by plain text."""

    def record_embeddings(self, embeddings: Mapping[str, bytes]) -> None: ...


def embed(texts: Sequence[str], threads: int = 1, store: EmbeddingStore | None = None) -> Floats:
    """A row of unit length for each text. It depends on no other text, and links are left out.

    Only the texts that `store` lacks are read, and those are added to it.
    """
    rows = np.empty((len(texts), DIMENSIONS), np.float32)
    with ThreadPoolExecutor(threads) as pool:
        for start in range(0, len(texts), _CHUNK):
            chunk = [plain(text) for text in texts[start : start + _CHUNK]]
            found = dict(store.recall_embeddings(chunk)) if store else {}
            missing = [text for text in dict.fromkeys(chunk) if text not in found]
            new = dict(zip(missing, pool.map(_read, missing), strict=True))
            if store and new:
                store.record_embeddings(new)
            found |= new
            rows[start : start + _CHUNK] = [np.frombuffer(found[text], _STORED) for text in chunk]
    return rows


def unit(vectors: Floats) -> Floats:
    """The vectors along the last axis, scaled to length one."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return scaled


def _read(text: str) -> bytes:
    """The mean of the opening token's state over the text's windows, as it is stored."""
    with _loading:
        encoder = _encoder()
    windows = encoder.vocabulary.tokenizer.windows("", text)
    states = np.array([encoder.token_scores(window.ids)[0] for window in windows])
    return unit(states.mean(0)).astype(_STORED).tobytes()


@cache
def _encoder() -> Encoder:
    announce_download(BASE, ["model.safetensors"], needed_at_fast=True)
    return Encoder(GRAPH, Vocabulary(BASE))
