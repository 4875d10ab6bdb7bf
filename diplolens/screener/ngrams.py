"""Linear models over hashed n-grams, which can say where in a text a score came from."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from diplolens.signals.maths import Floats

_BITS = 18
BUCKETS = 1 << _BITS
_LONGEST = 5
_MIX = np.uint64(0x9E3779B97F4A7C15)
_WORD = re.compile(r"\w+|[^\w\s]")
_STORED = ("rarity", "weights", "scales", "biases")
"""The arrays' names in a file."""

Ints = NDArray[np.int64]


@dataclass(frozen=True, slots=True)
class Grams:
    buckets: Ints
    """The distinct buckets that the text falls in."""
    counts: Ints
    occurrences: Ints
    """For each n-gram in the text, its index in `buckets`."""
    positions: Ints
    """For each n-gram in the text, about where it stands."""

    @classmethod
    def of(cls, text: str) -> Self:
        """Character n-grams, words and pairs of words, without case."""
        padded = f" {text.lower()} "
        codes = np.frombuffer(padded.encode("utf-32-le"), np.uint32).astype(np.uint64)
        words = list(_WORD.finditer(padded))
        single = np.array([zlib.crc32(word[0].encode()) for word in words], np.uint64) * _MIX
        starts = np.array([word.start() for word in words], np.int64)
        hashes, positions = [single, (single[:-1] + single[1:] * _MIX) * _MIX], [starts, starts[1:]]
        rolling = codes * _MIX
        for size in range(2, _LONGEST + 1):
            rolling = (rolling[:-1] + codes[size - 1 :]) * _MIX
            hashes.append(rolling)
            positions.append(np.arange(len(rolling)) + size // 2)
        hashed = (np.concatenate(hashes) >> np.uint64(64 - _BITS)).astype(np.int64)
        buckets, occurrences, counts = np.unique(hashed, return_inverse=True, return_counts=True)
        return cls(buckets, counts, occurrences, np.concatenate(positions) - 1)

    def values(self, idf: Floats) -> Floats:
        """TF-IDF, scaled to unit length."""
        values = (1 + np.log(self.counts, dtype=np.float32)) * idf.take(self.buckets)
        scaled: Floats = values / max(float(np.linalg.norm(values)), 1e-9)
        return scaled


@dataclass(frozen=True)
class NgramModel:
    idf: Floats
    """Each bucket's inverse document frequency. Zero for those too rare to learn from."""
    weights: NDArray[np.int8]
    scales: Floats
    biases: Floats

    @classmethod
    def quantised(cls, idf: Floats, weights: Floats, biases: Floats) -> Self:
        scales = np.maximum(np.abs(weights).max(0), 1e-9).astype(np.float32) / 127
        rounded = np.ascontiguousarray(np.round(weights / scales), dtype=np.int8)
        return cls(idf.astype(np.float16), rounded, scales, biases)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            return cls(*(arrays[name] for name in _STORED))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **dict(zip(_STORED, vars(self).values(), strict=True)))

    def terms(self, grams: Grams) -> Floats:
        """What each bucket adds to each output."""
        terms: Floats = self.weights.take(grams.buckets, axis=0).astype(np.float32)
        terms *= self.scales
        terms *= grams.values(self.idf)[:, None]
        return terms

    def log_odds(self, text: str) -> Floats:
        total: Floats = self.terms(Grams.of(text)).sum(0) + self.biases
        return total
