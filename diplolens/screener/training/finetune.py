"""Fine-tuning an encoder on every label at once."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np
import torch
import transformers

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.posts.text import plain
from diplolens.screener.tokens import Window, WindowTokenizer, context
from diplolens.screener.training.examples import Example, target_matrix
from diplolens.screener.training.trainer import (
    DEVICE,
    Hyper,
    pretrained,
    start_at_base_rates,
    train,
)

_TOKEN_DROPOUT = 0.08
_FROZEN_SHARE = 1 / 3
"""The lowest layers stay as they are, which saves a fifth of the time."""
_WITHOUT_ACTOR = 0.08
"""The share of posts shown without their actor, as posts of no known actor will be."""
_PROPAGANDA_WEIGHT, _LABEL_WEIGHT = 1.5, 0.7


class Network(torch.nn.Module):
    def __init__(self, base: Path, labels: int) -> None:
        super().__init__()
        options = {"add_pooling_layer": False, "attention_probs_dropout_prob": 0.0}
        self.encoder = pretrained(transformers.AutoModel, base, dtype=torch.float32, **options)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, labels)
        layers = self.encoder.encoder.layer
        self._frozen = [self.encoder.embeddings, *layers[: int(len(layers) * _FROZEN_SHARE)]]
        for module in self._frozen:
            module.requires_grad_(False)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(self, words: torch.Tensor, mask: torch.Tensor | None = None) -> torch.Tensor:
        """Each token's log-odds for each label, from its word embedding."""
        states = self.encoder(inputs_embeds=words, attention_mask=mask).last_hidden_state
        scores: torch.Tensor = self.head(states)
        return scores

    def log_odds(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        rows = [torch.tensor(sequence, device=DEVICE) for sequence in sequences]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        mask = ids >= 0
        scores = self.forward(self.encoder.get_input_embeddings()(ids * mask), mask)
        return (scores * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def finetune(
    base: Path,
    examples: Sequence[Example],
    codebook: Codebook,
    hyper: Hyper,
    seed: int,
    *,
    checkpoint: Path,
    progress: bool,
) -> Network:
    tokenizer, windows, owners = WindowTokenizer(base / "tokenizer.json"), list[Window](), []
    for index, example in enumerate(examples):
        actor = None if example.draw("actor") < _WITHOUT_ACTOR else example.actor
        author = context(codebook.name_of(actor), example.post.kind)
        windows += (own := tokenizer.windows(author, plain(example.post.text)))
        owners += [index] * len(own)
    targets = torch.tensor(target_matrix(examples, codebook)[owners]).float().to(DEVICE)
    each = [_PROPAGANDA_WEIGHT if x == PROPAGANDA else _LABEL_WEIGHT for x in codebook.outputs]
    weights = torch.tensor(np.outer(1 / np.bincount(owners)[owners], each)).to(targets)
    weights *= ~targets.isnan()
    network = Network(base, targets.shape[1]).to(DEVICE)
    start_at_base_rates(network.head, targets)

    def loss(batch: list[int]) -> torch.Tensor:
        log_odds = network.log_odds([_thinned(windows[index]) for index in batch])
        total = torch.nn.functional.binary_cross_entropy_with_logits(
            log_odds, targets[batch].nan_to_num(), weights[batch], reduction="sum"
        )
        return total / hyper.batch_size

    lengths = [len(window.ids) for window in windows]
    train(network, loss, lengths, hyper, seed, checkpoint=checkpoint, progress=progress)
    return network


def _thinned(window: Window) -> list[int]:
    body = window.ids[window.body]
    kept = torch.randperm(len(body))[int(len(body) * _TOKEN_DROPOUT) :].sort().values
    return [*window.ids[: window.body.start], *(body[i] for i in kept.tolist()), window.ids[-1]]
