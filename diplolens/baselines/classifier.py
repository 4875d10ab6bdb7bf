"""Any hub encoder with a linear head, as the shared task's teams fine-tuned them."""

import random
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file

from diplolens.atomic import replacing
from diplolens.posts.text import plain
from diplolens.screener.ngrams import Grams
from diplolens.screener.training.trainer import (
    DEVICE,
    Hyper,
    batched,
    pretrained,
    start_at_base_rates,
    train,
)
from diplolens.signals.maths import Floats

_BUCKETS = 1 << 14
_NGRAM_GAIN = 10.0
"""A unit-length TF-IDF vector would be drowned by the encoder's far longer one."""
_STYLE = [
    *map(
        re.compile,
        [r"\w+", r"[!¡]", r"[?¿]", r"\b[A-Z]{3,}\b", r"#\w", r"@\w", r"\d+", r'["“«]', r"http"],
    )
]


class Item(NamedTuple):
    text: str
    context: str = ""
    """The encoder's second segment."""


def longest_input(tokenizer: Any, model: Any) -> int:
    positions = getattr(model.config, "max_position_embeddings", 514)
    return int(min(tokenizer.model_max_length, positions - 2))


class Classifier(torch.nn.Module):
    def __init__(self, base: str, outputs: int, tokens: int, features: bool = False) -> None:
        super().__init__()
        self._tokenizer = pretrained(transformers.AutoTokenizer, base, split_special_tokens=True)
        self.encoder = pretrained(transformers.AutoModel, base, dtype=torch.float32)
        # In a multilingual model they are most of the weights, and few of them are ever seen.
        self.encoder.get_input_embeddings().requires_grad_(False)
        self._tokens = min(tokens, longest_input(self._tokenizer, self.encoder))
        self._features = features
        width = self.encoder.config.hidden_size + features * (_BUCKETS + len(_STYLE))
        self.head = torch.nn.Linear(width, outputs)
        self.idf = torch.ones(_BUCKETS, device=DEVICE)
        self.to(DEVICE)

    def forward(self, items: Sequence[Item]) -> torch.Tensor:
        segments = [[plain(item.text) for item in items]]
        if any(item.context for item in items):
            segments.append([item.context for item in items])
        inputs = self._tokenizer(
            *segments, truncation=True, max_length=self._tokens, padding=True, return_tensors="pt"
        ).to(DEVICE)
        mask = inputs["attention_mask"][..., None]
        pooled = (self.encoder(**inputs).last_hidden_state * mask).sum(1) / mask.sum(1)
        if self._features:
            words = torch.nn.functional.normalize(_counts(items).log1p() * self.idf)
            style = [[len(pattern.findall(item.text)) for pattern in _STYLE] for item in items]
            parts = [pooled, _NGRAM_GAIN * words, torch.tensor(style, device=DEVICE).log1p()]
            pooled = torch.cat(parts, 1)
        log_odds: torch.Tensor = self.head(pooled)
        return log_odds

    def learn(self, items: Sequence[Item], targets: Floats, hyper: Hyper, seed: int) -> None:
        """A target is NaN where it is not known."""
        wanted = torch.tensor(targets, dtype=torch.float32, device=DEVICE)
        start_at_base_rates(self.head, wanted)
        if self._features:
            texts = sum(_counts([item])[0].sign() for item in items)
            self.idf = torch.log((1 + len(items)) / (1 + torch.as_tensor(texts)))
        train(
            self,
            lambda b: loss(self([items[i] for i in b]), wanted[b]),
            _lengths(items),
            hyper,
            seed,
        )

    def predict(self, items: Sequence[Item]) -> Floats:
        self.eval()
        log_odds = np.zeros((len(items), self.head.out_features))
        with torch.inference_mode():
            for batch in batched(_lengths(items), 16, random.Random(0)):
                log_odds[batch] = self([items[i] for i in batch]).cpu().numpy()
        return log_odds

    def save(self, path: Path) -> None:
        tuned = {name: p.detach() for name, p in self.named_parameters() if p.requires_grad}
        with replacing(path) as partial:
            save_file({**tuned, "rarity": self.idf}, partial)

    def load(self, path: Path) -> None:
        self.load_state_dict(stored := load_file(path, DEVICE), strict=False)
        self.idf = stored["rarity"]


def loss(log_odds: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    known = ~targets.isnan()
    return torch.nn.functional.binary_cross_entropy_with_logits(log_odds[known], targets[known])


def _counts(items: Sequence[Item]) -> torch.Tensor:
    grams = (Grams.of(plain(item.text)) for item in items)
    rows = np.array([np.bincount(g.buckets % _BUCKETS, g.counts, _BUCKETS) for g in grams])
    return torch.tensor(rows, dtype=torch.float32, device=DEVICE)


def _lengths(items: Sequence[Item]) -> list[float]:
    return [len(plain(item.text)) / 4 for item in items]
