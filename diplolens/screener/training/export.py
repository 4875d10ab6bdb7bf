"""Writing a fine-tuned encoder as an int8 ONNX graph."""

import copy
import logging
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import quantize_dynamic

from diplolens.screener.encoder import ADAPTER_PARTS
from diplolens.screener.training.network import Network

_MOVED = 0.6
"""The share of an input's range, as a power, that goes into the weights."""


class _Smoothed(torch.nn.Module):
    """A linear layer whose weights take over part of each input's range (SmoothQuant).

    A few inputs are far larger than the rest, which int8 would otherwise round to nothing.
    """

    def __init__(self, linear: torch.nn.Linear, largest: torch.Tensor) -> None:
        super().__init__()
        self.linear, self.factors = linear, largest.clamp(min=largest.median()).pow(-_MOVED)
        linear.weight.data = linear.weight / self.factors

    def forward(self, inputs: torch.Tensor) -> Any:
        return self.linear(inputs * self.factors)


def _smooth(network: Network, sample: Sequence[list[int]]) -> list[str]:
    """Returns the names of the encoder's linear layers, in the order in which they run."""

    def measure(name: str, linear: torch.nn.Linear, inputs: tuple[torch.Tensor]) -> None:
        smoothed[name] = linear, inputs[0].abs().amax((0, 1)).float()

    smoothed: dict[str, tuple[torch.nn.Linear, torch.Tensor]] = {}
    with ExitStack() as hooks, torch.no_grad():
        for name, module in network.encoder.named_modules():
            if isinstance(module, torch.nn.Linear):
                hooks.enter_context(module.register_forward_pre_hook(partial(measure, name)))
        network.log_odds(sample)
    for name, (linear, largest) in smoothed.items():
        network.encoder.set_submodule(name, _Smoothed(linear, largest))
    return list(smoothed)


def export(network: Network, sample: Sequence[list[int]], path: Path) -> None:
    """The graph takes word embeddings, and gives each token's log-odds for each label.

    `sample` has the token ids of a few typical posts. Of a network with low-rank adapters, only
    those are kept, in an .npz file beside the graph.
    """
    network = copy.deepcopy(network).eval()
    adapters = network.merge_adapters()
    names = _smooth(network, sample)
    network.cpu().encoder.set_attn_implementation("sdpa")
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
    # The head keeps its precision.
    *layers, _head = (node.name for node in model.graph.node if node.op_type == "MatMul")
    # It advises through the root logger, and would give that a handler of its own.
    logging.root.addHandler(quiet := logging.NullHandler())
    quantize_dynamic(model, path, nodes_to_quantize=layers, per_channel=True, reduce_range=True)
    logging.root.removeHandler(quiet)
    if adapters:
        _leave_out_weights(path, names)
        arrays: dict[str, Any] = {}
        for name in names:
            layer: Any = network.encoder.get_submodule(name)
            unchanged = np.zeros((layer.linear.out_features, 0)), np.zeros((0, len(layer.factors)))
            parts = *map(np.float16, adapters.get(name, unchanged)), layer.factors.cpu().numpy()
            arrays |= {f"{name}/{key}": a for key, a in zip(ADAPTER_PARTS, parts, strict=True)}
        np.savez(path.with_suffix(".npz"), allow_pickle=False, **arrays)


def _leave_out_weights(path: Path, layers: Sequence[str]) -> None:
    """Turn the int8 matrices and their scales into named gaps, which `Encoder` fills."""
    model = onnx.load(path)
    products = [node for node in model.graph.node if node.op_type == "MatMulInteger"]
    renamed = {}
    for layer, node in zip(layers, products, strict=True):
        renamed[node.input[1]] = f"{layer}/int8"
        renamed[node.input[1].removesuffix("quantized") + "scale"] = f"{layer}/scales"
    for node in model.graph.node:
        node.input[:] = [renamed.get(name, name) for name in node.input]
    for tensor in model.graph.initializer:
        if tensor.name in renamed:
            gap = onnx.TensorProto(name=renamed[tensor.name], data_type=tensor.data_type)
            gap.dims[:], gap.data_location = tensor.dims, onnx.TensorProto.EXTERNAL
            gap.external_data.add(key="location", value=path.with_suffix(".npz").name)
            tensor.CopyFrom(gap)
    path.write_bytes(model.SerializeToString())
