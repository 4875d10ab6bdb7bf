"""Converting a SmolLM2-style safetensors model to a quantised GGUF, without torch.

It uses the `gguf` package's quantisers, which need no full-precision copy on disk and give the
same bytes whatever llama.cpp is installed. That matters: a calibration belongs to one file.
"""

import json
import math
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Storage
from tqdm.auto import tqdm

from diplolens.atomic import replacing
from diplolens.errors import DiplolensError
from diplolens.hub import fetch
from diplolens.tensors import Tensor, floats, tensors

_FOUR_BITS_FROM = 1e9
"""Models with fewer parameters lose too much at four bits, and are quick enough at eight."""


def convert(repo: str, target: Path, *, progress: bool) -> None:
    config, tokenizer, settings = (
        json.loads(fetch(repo, name).read_bytes())
        for name in ("config.json", "tokenizer.json", "tokenizer_config.json")
    )
    splitters = (tokenizer.get("pre_tokenizer") or {}).get("pretokenizers", [])
    if (
        config.get("model_type") != "llama"
        or config.get("rope_scaling")
        or [splitter["type"] for splitter in splitters] != ["Digits", "ByteLevel"]
    ):
        raise DiplolensError(
            f"{repo} has no GGUF file, and only models of the SmolLM2 family can be converted. "
            "Name a repository that has one, as hf:REPO:FILE."
        )
    source = tensors(fetch(repo, "model.safetensors"))
    with replacing(target) as partial:
        writer = gguf.GGUFWriter(partial, "llama")
        try:
            _describe_network(writer, config)
            _describe_tokenizer(writer, config, tokenizer, settings["chat_template"])
            _write_tensors(writer, config, source, progress)
        finally:
            writer.close()


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any], template: str
) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.__getitem__)
    control = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in control else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(template)


def _write_tensors(
    writer: gguf.GGUFWriter, config: dict[str, Any], source: dict[str, Tensor], progress: bool
) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    large = sum(math.prod(tensor.shape) for tensor in source.values()) >= _FOUR_BITS_FROM
    plan = []
    for name, tensor in sorted(source.items()):
        storage = Storage.Q4_0 if large and ".layers." in name else Storage.Q8_0
        storage = Storage.F32 if len(tensor.shape) == 1 else storage
        shape = gguf.quant_shape_to_byte_shape(tensor.shape, storage)
        renamed = f"{names[name.removesuffix('.weight')]}.weight"
        writer.add_tensor_info(renamed, shape, np.dtype(np.uint8), math.prod(shape), storage)
        plan.append((name, tensor, storage))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor, storage in tqdm(plan, "Converting", unit="tensor", disable=not progress):
        values = floats(tensor.mapped())
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions, where transformers rotates halves.
            values = (
                values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
            )
        writer.write_tensor_data(gguf.quantize(values, storage))
