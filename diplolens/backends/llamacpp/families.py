"""The model families that can be converted, and how llama.cpp names their parts."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from gguf import MODEL_ARCH, Keys


class Family(NamedTuple):
    """A network that has Llama's tensors."""

    architecture: MODEL_ARCH
    pre_tokenizers: tuple[str, ...]
    """Those that the family is known to work with."""
    scales: Mapping[str, str] = {}
    """GGUF keys, and the keys of config.json that hold their values."""


FAMILIES = {
    "llama": Family(MODEL_ARCH.LLAMA, ("smollm",)),
    "smollm3": Family(MODEL_ARCH.SMOLLM3, ("llama-bpe",)),
    "granite": Family(
        MODEL_ARCH.GRANITE,
        ("gpt-2", "smollm"),
        scales={
            Keys.Attention.SCALE: "attention_multiplier",
            Keys.LLM.EMBEDDING_SCALE: "embedding_multiplier",
            Keys.LLM.RESIDUAL_SCALE: "residual_multiplier",
            Keys.LLM.LOGIT_SCALE: "logits_scaling",
        },
    ),
}
"""By the `model_type` of config.json."""

_ASSUMED = {
    "attention_bias": False,
    "mlp_bias": False,
    "no_rope_layer_interval": 4,
    "quantization_config": None,
    "rope_scaling": None,
    "rope_type": "default",
}
"""With any other value in config.json, the GGUF would compute something else."""

_LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_PRE_TOKENIZERS = {
    ("Digits", "ByteLevel"): "smollm",
    ("ByteLevel",): "gpt-2",
    (_LLAMA_3_WORDS, "ByteLevel"): "llama-bpe",
}


def family_of(config: Mapping[str, Any], tokenizer: Mapping[str, Any]) -> Family | None:
    """The family of a config.json and a tokenizer.json, or None if they cannot be converted."""
    family = FAMILIES.get(config.get("model_type", ""))
    if family is None or pre_tokenizer_of(tokenizer) not in family.pre_tokenizers:
        return None
    return family if all(config.get(k, v) == v for k, v in _ASSUMED.items()) else None


def pre_tokenizer_of(tokenizer: Mapping[str, Any]) -> str:
    """llama.cpp's name for the way a tokenizer.json splits text into words. Empty if unknown."""
    whole = tokenizer.get("pre_tokenizer") or {}
    steps = whole.get("pretokenizers", [whole])
    return _PRE_TOKENIZERS.get(
        tuple(step.get("pattern", {}).get("Regex") or step.get("type") for step in steps), ""
    )
