"""The fine-tuned encoder, in ONNX Runtime."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from diplolens.hub import fetch
from diplolens.screener.tokens import WindowTokenizer
from diplolens.signals.maths import Floats
from diplolens.tensors import floats, tensors

ADAPTER_PARTS = ("up", "down", "factors")
_LARGEST_WEIGHT = 63
"""Seven bits: with eight, sums overflow on x86 processors that lack VNNI."""


class Vocabulary:
    """The base model's tokenizer and word embeddings, which training leaves as they are."""

    def __init__(self, base: str) -> None:
        self.tokenizer = WindowTokenizer(fetch(base, "tokenizer.json"))
        self._tensors = tensors(fetch(base, "model.safetensors"))
        self._table = self.tensor("word_embeddings")

    def tensor(self, name: str) -> NDArray[Any]:
        """The base model's weights of the module whose name ends so."""
        return next(t for n, t in self._tensors.items() if n.endswith(f"{name}.weight")).mapped()

    def embed(self, ids: list[int]) -> Floats:
        return floats(self._table[ids])

    @property
    def digest(self) -> str:
        return hashlib.sha256(self._table[::1009].tobytes()).hexdigest()[:16]


class Encoder:
    def __init__(self, path: Path, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        if (adapters := path.with_suffix(".npz")).exists():
            self._weights = _adapted(adapters, vocabulary)
            options.add_external_initializers([*self._weights], [*self._weights.values()])
        self._session = onnxruntime.InferenceSession(
            # On a CPU, that fused operator takes five times as long as its two parts.
            path,
            options,
            ["CPUExecutionProvider"],
            disabled_optimizers=["SkipLayerNormFusion"],
        )

    def token_scores(self, ids: list[int]) -> Floats:
        """Each token's log-odds for each label. Their mean is the text's.

        One text a run, on one thread: there is no padding to pay for, and as int8 activations are
        scaled over a whole run, it is also what keeps a score from depending on other posts.
        """
        scores: Floats = self._session.run(None, {"words": self.vocabulary.embed(ids)[None]})[0][0]
        return scores


def _adapted(path: Path, vocabulary: Vocabulary) -> dict[str, onnxruntime.OrtValue]:
    """The int8 matrices that a graph leaves out: the base model's, plus their low-rank changes."""
    arrays: dict[str, NDArray[Any]] = {}
    with np.load(path, allow_pickle=False) as stored:
        for layer in dict.fromkeys(key.partition("/")[0] for key in stored):
            up, down, factors = (floats(stored[f"{layer}/{key}"]) for key in ADAPTER_PARTS)
            matrix = ((floats(vocabulary.tensor(layer)) + up @ down) / factors).T
            scales = np.maximum(np.abs(matrix).max(0), 1e-9) / _LARGEST_WEIGHT
            arrays[f"{layer}/int8"] = np.ascontiguousarray(np.rint(matrix / scales), np.int8)
            arrays[f"{layer}/scales"] = scales
    return {name: onnxruntime.OrtValue.ortvalue_from_numpy(a) for name, a in arrays.items()}
