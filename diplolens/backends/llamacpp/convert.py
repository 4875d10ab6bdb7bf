"""Converting a safetensors model to a quantised GGUF, without torch.

It uses the `gguf` package's quantisers, which need no full-precision copy on disk and give the
same bytes whatever llama.cpp is installed. That matters: a calibration belongs to one file.
"""

import json
import math
from collections.abc import Collection
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Storage
from gguf import TokenType
from tqdm.auto import tqdm

from diplolens.atomic import replacing
from diplolens.backends.llamacpp.families import Family, family_of, pre_tokenizer_of
from diplolens.errors import DiplolensError
from diplolens.hub import fetch, temporary_files
from diplolens.tensors import Tensor, floats, tensors

_WEIGHTS = "model.safetensors"
_FOUR_BITS_FROM = 1e9
"""Models with fewer parameters lose too much at four bits, and are quick enough at eight."""


class Source(NamedTuple):
    family: Family
    config: dict[str, Any]
    tokenizer: dict[str, Any]
    template: str
    shards: list[str]


def is_convertible(model: str, files: Collection[str]) -> bool:
    """Whether these files of the repository are enough. No others are fetched."""
    return _source(model, files) is not None


def source_of(model: str, files: Collection[str]) -> Source:
    """What the repository that has these files is converted from. No weights are fetched."""
    if (source := _source(model, files)) is None:
        raise DiplolensError(
            f"{model} has no GGUF file, and only instruct models of the SmolLM2, SmolLM3 and "
            "Granite 3 families can be converted. Name a repository that has one, as hf:REPO:FILE."
        )
    return source


def convert(model: str, files: Collection[str], target: Path, *, progress: bool) -> None:
    """Write the GGUF of the repository that has these files."""
    source = source_of(model, files)
    architecture = gguf.MODEL_ARCH_NAMES[source.family.architecture]
    with replacing(target) as partial, closing(gguf.GGUFWriter(partial, architecture)) as writer:
        try:
            _describe_network(writer, source.family, source.config)
            _describe_tokenizer(writer, source.config, source.tokenizer)
        except KeyError as error:
            raise DiplolensError(f"{model} cannot be converted: it gives no {error}.") from None
        writer.add_chat_template(source.template)
        with temporary_files(model, source.shards, target.with_suffix(".download")) as shards:
            weights = {name: tensor for path in shards for name, tensor in tensors(path).items()}
            _write_tensors(writer, source.family, source.config, weights, progress)


def _source(model: str, files: Collection[str]) -> Source | None:
    def text(name: str) -> str:
        return fetch(model, name).read_text(encoding="utf-8") if name in files else ""

    def parsed(name: str) -> Any:
        try:
            return json.loads(text(name) or "{}")
        except ValueError as error:
            raise DiplolensError(f"{name} of {model} is not valid JSON: {error}") from None

    config, tokenizer = parsed("config.json"), parsed("tokenizer.json")
    config |= config.get("rope_parameters") or {}  # Where transformers 5 puts them.
    family = family_of(config, tokenizer)
    template = text("chat_template.jinja") or parsed("tokenizer_config.json").get("chat_template")
    index = parsed(f"{_WEIGHTS}.index.json")
    shards = sorted({*index["weight_map"].values()}) if index else [_WEIGHTS]
    if family and isinstance(template, str) and {*shards} <= {*files}:
        return Source(family, config, tokenizer, template, shards)
    return None


def _describe_network(writer: gguf.GGUFWriter, family: Family, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    for key, name in family.scales.items():
        writer.add_float32(key.format(arch=writer.arch), config[name])


def _describe_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    vocabulary = {n: (text, TokenType.NORMAL) for text, n in tokenizer["model"]["vocab"].items()}
    for token in tokenizer["added_tokens"]:
        kind = TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED
        vocabulary[token["id"]] = token["content"], kind
    # The embedding may have more rows than there are tokens.
    rows = (vocabulary.get(n, (f"[PAD{n}]", TokenType.UNUSED)) for n in range(config["vocab_size"]))
    tokens, kinds = zip(*rows, strict=True)
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer_of(tokenizer))
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _write_tensors(
    writer: gguf.GGUFWriter,
    family: Family,
    config: dict[str, Any],
    weights: dict[str, Tensor],
    progress: bool,
) -> None:
    names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
    large = sum(math.prod(tensor.shape) for tensor in weights.values()) >= _FOUR_BITS_FROM
    plan = []
    for name, tensor in sorted(weights.items()):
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
