"""The fine-tuned encoder, in ONNX Runtime."""

import hashlib
from pathlib import Path

import onnxruntime

from diplolens.hub import fetch
from diplolens.screener.tokens import WindowTokenizer
from diplolens.signals.maths import Floats
from diplolens.tensors import floats, tensors


class Vocabulary:
    """The base model's tokenizer and word embeddings, which training leaves as they are."""

    def __init__(self, base: str) -> None:
        self.tokenizer = WindowTokenizer(fetch(base, "tokenizer.json"))
        stored = tensors(fetch(base, "model.safetensors"))
        self._table = next(t for n, t in stored.items() if "word_embeddings" in n).mapped()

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
