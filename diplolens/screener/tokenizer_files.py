"""Loading tokenizers. Those with the same vocabulary share it, as XLM-R's takes 250 MB."""

import hashlib
from pathlib import Path
from threading import Lock
from typing import Any

import orjson
from tokenizers import Tokenizer
from tokenizers.models import Unigram

_models: dict[bytes, Unigram] = {}
_loading = Lock()


def load_tokenizer(path: Path) -> Tokenizer:
    """It neither pads nor truncates, and reads the spelling of a special token as plain text."""
    described = orjson.loads(path.read_bytes())
    model = described["model"]
    if model.get("type") == "Unigram" and _has_all_added_tokens(described):
        described["model"] = {"type": "Unigram", "vocab": []}
        described["added_tokens"] = []
        tokenizer = Tokenizer.from_str(orjson.dumps(described).decode())
        tokenizer.model = _shared(model)
    else:
        tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer


def _has_all_added_tokens(described: dict[str, Any]) -> bool:
    """Whether the added tokens are only the vocabulary's special ones, which no text can spell."""
    size = len(described["model"]["vocab"])
    return all(token["special"] and token["id"] < size for token in described["added_tokens"])


def _shared(model: dict[str, Any]) -> Unigram:
    pieces, options = model["vocab"], (model["unk_id"], model.get("byte_fallback", False))
    key = hashlib.sha256(orjson.dumps([pieces, options])).digest()
    with _loading:
        if key not in _models:
            pieces[:] = map(tuple, pieces)
            _models[key] = Unigram(pieces, *options)
        return _models[key]
