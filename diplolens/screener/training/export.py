"""Writing a fine-tuned BERT as an int8 ONNX graph.

The graph is laid out by hand from ONNX Runtime's fused operators: traced exports fuse only
partly, and differently with each release of torch and transformers.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from diplolens.signals.maths import Floats

_FUSED = "com.microsoft"
_LARGEST_WEIGHT = 63
"""Seven bits: with eight, the sums overflow on x86 processors that lack VNNI."""


class _Graph:
    def __init__(self, weights: dict[str, Floats], epsilon: float) -> None:
        self.weights, self._epsilon = weights, epsilon
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: Any, domain: str = "", **attributes: Any) -> str:
        """Add a node whose inputs are other nodes' names or arrays, and give its name."""
        names = [item if isinstance(item, str) else self._constant(item) for item in inputs]
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def linear(self, source: str, *names: str) -> str:
        matrix = np.concatenate([self.weights[f"{name}.weight"] for name in names]).T
        bias = np.concatenate([self.weights[f"{name}.bias"] for name in names])
        scales = np.maximum(np.abs(matrix).max(0), 1e-9) / _LARGEST_WEIGHT
        rounded = np.round(matrix / scales).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", source, rounded, scales, "", bias, domain=_FUSED)

    def add_and_norm(self, source: str, skip: str, name: str) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        total = self.add("Add", source, skip)
        return self.add("LayerNormalization", total, gain, bias, epsilon=self._epsilon)

    def layer(self, source: str, name: str, heads: int) -> str:
        parts = [f"{name}.attention.self.{part}" for part in ("query", "key", "value")]
        projected = [self.linear(source, part) for part in parts]
        mixed = self.add("MultiHeadAttention", *projected, domain=_FUSED, num_heads=heads)
        attended = self.linear(mixed, f"{name}.attention.output.dense")
        middle = self.add_and_norm(attended, source, f"{name}.attention.output.LayerNorm")
        wide = self.add("Gelu", self.linear(middle, f"{name}.intermediate.dense"), domain=_FUSED)
        narrow = self.linear(wide, f"{name}.output.dense")
        return self.add_and_norm(narrow, middle, f"{name}.output.LayerNorm")


def export(weights: dict[str, Floats], config: dict[str, Any], path: Path) -> None:
    """The graph takes word embeddings, and gives each token's log-odds for each label."""
    graph = _Graph(weights, config["layer_norm_eps"])
    embeddings = "encoder.embeddings"
    places = weights[f"{embeddings}.position_embeddings.weight"]
    places = places + weights[f"{embeddings}.token_type_embeddings.weight"][0]
    length = graph.add("Shape", "words", start=1, end=2)
    used = graph.add("Slice", places, np.zeros(1, np.int64), length)
    state = graph.add_and_norm("words", used, f"{embeddings}.LayerNorm")
    for index in range(config["num_hidden_layers"]):
        state = graph.layer(state, f"encoder.encoder.layer.{index}", config["num_attention_heads"])
    head, bias = weights["head.weight"], weights["head.bias"]
    scores = graph.add("Add", graph.add("MatMul", state, head.T), bias)
    described = helper.make_graph(
        graph.nodes,
        "screener",
        [helper.make_tensor_value_info("words", TensorProto.FLOAT, [1, "tokens", head.shape[1]])],
        [helper.make_tensor_value_info(scores, TensorProto.FLOAT, [1, "tokens", len(bias)])],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
    onnx.save(helper.make_model(described, opset_imports=opsets, ir_version=8), path)
