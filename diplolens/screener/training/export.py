"""Writing a fine-tuned encoder as an int8 ONNX graph."""

import logging
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import quantize_dynamic

from diplolens.screener.training.finetune import Network


def export(network: Network, path: Path) -> None:
    """The graph takes word embeddings, and gives each token's log-odds for each label."""
    network.cpu().eval().encoder.set_attn_implementation("sdpa")
    words = torch.zeros(1, 8, network.head.in_features)
    shapes = [{1: torch.export.Dim("tokens")}]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        options = {"input_names": ["words"], "opset_version": 23, "verbose": False}
        program = torch.onnx.export(network, (words,), dynamic_shapes=shapes, **options)  # type: ignore[arg-type]
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # Stack traces, with the paths of the machine that trained it.
    # The head keeps its precision. With eight bits, sums overflow on x86 processors without VNNI.
    *layers, _head = (node.name for node in model.graph.node if node.op_type == "MatMul")
    quantize_dynamic(model, path, nodes_to_quantize=layers, per_channel=True, reduce_range=True)
