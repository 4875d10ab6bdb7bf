"""Fine-tuning an encoder on every label at once."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.hub import fetch
from diplolens.posts.text import plain
from diplolens.screener.encoder import Vocabulary
from diplolens.screener.tokens import Window, context
from diplolens.screener.training.examples import Example, target_matrix
from diplolens.screener.training.export import export
from diplolens.screener.training.network import Network
from diplolens.screener.training.origins import origin_matrix
from diplolens.screener.training.trainer import DEVICE, Hyper, batched, start_at_base_rates, train
from diplolens.signals.maths import Floats

_TOKEN_DROPOUT = 0.08
_WITHOUT_ACTOR = 0.08
"""The share of posts shown without their actor, as posts of no known actor will be."""
_PROPAGANDA_WEIGHT, _LABEL_WEIGHT = 1.5, 0.7
_EXPORT_SAMPLE = 32


class Tuner:
    def __init__(self, base: str, codebook: Codebook, seed: int, rank: int = 0) -> None:
        torch.manual_seed(seed)
        self.vocabulary, self._codebook, self._seed = Vocabulary(base), codebook, seed
        self.network = Network(fetch(base, "config.json").parent, len(codebook.outputs), rank)
        self.network.to(DEVICE)
        self._started = False

    def learn(
        self, examples: Sequence[Example], hyper: Hyper, checkpoint: Path, *, progress: bool
    ) -> None:
        network, codebook = self.network, self._codebook
        windows, owners = self._windows(examples, _WITHOUT_ACTOR)
        targets = torch.tensor(target_matrix(examples, codebook)[owners]).float().to(DEVICE)
        origins = torch.tensor(origin_matrix(examples, codebook)[owners], device=DEVICE)
        each = [_PROPAGANDA_WEIGHT if x == PROPAGANDA else _LABEL_WEIGHT for x in codebook.outputs]
        weights = torch.tensor(np.outer(1 / np.bincount(owners)[owners], each)).to(targets)
        weights *= ~targets.isnan()
        if not self._started:
            start_at_base_rates(network.head, targets)
            self._started = True

        def loss(batch: list[int]) -> torch.Tensor:
            log_odds = network.log_odds([_thinned(windows[index]) for index in batch])
            total = torch.nn.functional.binary_cross_entropy_with_logits(
                log_odds + network.offset(origins[batch]),
                targets[batch].nan_to_num(),
                weights[batch],
                reduction="sum",
            )
            return total / hyper.batch_size

        lengths = [len(window.ids) for window in windows]
        train(network, loss, lengths, hyper, self._seed, checkpoint=checkpoint, progress=progress)

    def predict(self, examples: Sequence[Example]) -> Floats:
        """Each post's log-odds: for each label, those of its strongest window."""
        windows, owners = self._windows(examples)
        found = np.full((len(examples), len(self._codebook.outputs)), -np.inf)
        with torch.inference_mode():
            for batch in batched([len(window.ids) for window in windows], 32, random.Random(0)):
                log_odds = self.network.log_odds([windows[index].ids for index in batch])
                np.maximum.at(found, [owners[index] for index in batch], log_odds.cpu().numpy())
        return found

    def export(self, examples: Sequence[Example], path: Path) -> None:
        windows, _ = self._windows(examples[:_EXPORT_SAMPLE])
        export(self.network, [window.ids for window in windows[:_EXPORT_SAMPLE]], path)

    def _windows(
        self, examples: Sequence[Example], without_actor: float = 0.0
    ) -> tuple[list[Window], list[int]]:
        """The posts' windows, and for each the index of its post."""
        windows, owners = list[Window](), list[int]()
        for index, example in enumerate(examples):
            actor = None if example.draw("actor") < without_actor else example.actor
            author = context(self._codebook.name_of(actor), example.post.kind)
            windows += (own := self.vocabulary.tokenizer.windows(author, plain(example.post.text)))
            owners += [index] * len(own)
        return windows, owners


def _thinned(window: Window) -> list[int]:
    body = window.ids[window.body]
    kept = torch.randperm(len(body))[int(len(body) * _TOKEN_DROPOUT) :].sort().values
    return [*window.ids[: window.body.start], *(body[i] for i in kept.tolist()), window.ids[-1]]
