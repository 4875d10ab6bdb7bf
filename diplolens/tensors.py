"""Mapping single tensors of a safetensors file, which its own library can only copy whole."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from diplolens.signals.maths import Floats

_STORAGE = {"F32": np.float32, "F16": np.float16, "BF16": np.uint16}


@dataclass(frozen=True)
class Tensor:
    path: Path
    offset: int
    dtype: str
    shape: tuple[int, ...]

    def mapped(self) -> NDArray[Any]:
        return np.asarray(np.memmap(self.path, _STORAGE[self.dtype], "r", self.offset, self.shape))


def tensors(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(length))
    return {
        name: Tensor(
            path, 8 + length + entry["data_offsets"][0], entry["dtype"], tuple(entry["shape"])
        )
        for name, entry in header.items()
        if name != "__metadata__"
    }


def floats(stored: NDArray[Any]) -> Floats:
    if stored.dtype == np.uint16:  # bfloat16 is the upper half of a float32.
        return (stored.astype(np.uint32) << 16).view(np.float32)
    return stored.astype(np.float32, copy=False)
