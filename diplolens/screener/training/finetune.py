"""Fine-tuning the encoder on every label at once."""

import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import transformers
from safetensors.torch import load_file, save_file
from tqdm.auto import tqdm

from diplolens.atomic import replacing
from diplolens.screener.tokens import Window
from diplolens.signals.maths import Floats

_BATCH = 16
_RATE = 1.2e-4
_HEAD_RATE = 2e-3
_WARMUP = 0.08
_TOKEN_DROPOUT = 0.08
_FROZEN_SHARE = 1 / 3
"""The lowest layers stay as they are, which saves a fifth of the time."""
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class TrainingWindow:
    window: Window
    targets: Floats
    weights: Floats
    """How much each target counts. Zero where the label is not known."""


class Network(torch.nn.Module):
    def __init__(self, base: Path, labels: int) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
        self.encoder = transformers.AutoModel.from_pretrained(
            base, add_pooling_layer=False, attention_probs_dropout_prob=0.0
        )
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, labels)
        layers = self.encoder.encoder.layer
        self._frozen = [self.encoder.embeddings, *layers[: int(len(layers) * _FROZEN_SHARE)]]
        for module in self._frozen:
            module.requires_grad_(False)

    def start_training(self) -> None:
        self.train()
        for module in self._frozen:
            module.eval()

    def forward(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        pad = torch.nn.utils.rnn.pad_sequence
        ids = pad([torch.tensor(sequence) for sequence in sequences], batch_first=True)
        mask = pad([torch.ones(len(sequence)) for sequence in sequences], batch_first=True)
        ids, mask = ids.to(self.head.weight.device), mask.to(self.head.weight.device)
        states = self.encoder(input_ids=ids, attention_mask=mask).last_hidden_state
        logits: torch.Tensor = self.head(
            (states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        )
        return logits


def finetune(
    base: Path,
    lessons: Sequence[TrainingWindow],
    work: Path,
    *,
    epochs: int,
    seed: int,
    progress: bool,
) -> dict[str, Floats]:
    """Train, going on from the checkpoint in `work` if there is one, and give the weights."""
    torch.manual_seed(seed)
    network = _untrained(base, lessons)
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for name, p in trained.items() if name.startswith("encoder")]},
            {"params": list(network.head.parameters())},
        ],
        weight_decay=0.01,
        fused=True,
    )
    batches = _schedule(lessons, epochs, random.Random(seed))
    checkpoint = work / "checkpoint.safetensors"
    done = _restore(checkpoint, trained, optimiser) if checkpoint.exists() else 0
    network.start_training()
    saved_at = time.monotonic()
    steps = range(done, len(batches))
    for step in tqdm(steps, "Training", len(batches), initial=done, disable=not progress):
        share = (step + 0.5) / len(batches)
        slope = min(share / _WARMUP, (1 - share) / (1 - _WARMUP))
        optimiser.param_groups[0]["lr"] = _RATE * slope
        optimiser.param_groups[1]["lr"] = _HEAD_RATE * (1 - share)
        # Seeding each step makes a resumed run the same as an undisturbed one.
        torch.manual_seed(seed * len(batches) + step)
        _learn(network, optimiser, batches[step])
        if time.monotonic() - saved_at > _CHECKPOINT_SECONDS or step == steps[-1]:
            _save(checkpoint, trained, optimiser)
            saved_at = time.monotonic()
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def _untrained(base: Path, lessons: Sequence[TrainingWindow]) -> Network:
    """Start every label at its base rate, so that the first steps go to telling posts apart."""
    targets = np.array([lesson.targets for lesson in lessons])
    known = np.array([lesson.weights > 0 for lesson in lessons])
    rates = ((targets * known).sum(0) + 0.5) / (known.sum(0) + 1)
    network = Network(base, len(rates))
    with torch.no_grad():
        network.head.weight.zero_()
        network.head.bias.copy_(torch.tensor(rates).logit())
    return network.to("cuda" if torch.cuda.is_available() else "cpu")


def _schedule(
    lessons: Sequence[TrainingWindow], epochs: int, rng: random.Random
) -> list[list[TrainingWindow]]:
    """Batch posts of like length, so that little time goes on padding."""
    batches = []
    for _ in range(epochs):
        order = sorted(lessons, key=lambda lesson: len(lesson.window.ids) + rng.uniform(0, 3))
        epoch = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
        rng.shuffle(epoch)
        batches += epoch
    return batches


def _learn(network: Network, optimiser: torch.optim.Optimizer, batch: list[TrainingWindow]) -> None:
    logits = network([_thinned(lesson.window) for lesson in batch])
    loss = torch.nn.functional.binary_cross_entropy_with_logits(
        logits,
        torch.tensor(np.array([lesson.targets for lesson in batch])).to(logits),
        torch.tensor(np.array([lesson.weights for lesson in batch])).to(logits),
        reduction="sum",
    )
    (loss / _BATCH).backward()  # type: ignore[no-untyped-call]
    torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
    optimiser.step()
    optimiser.zero_grad()


def _thinned(window: Window) -> list[int]:
    body = window.ids[window.body]
    kept = torch.randperm(len(body))[int(len(body) * _TOKEN_DROPOUT) :].sort().values
    return [*window.ids[: window.body.start], *(body[i] for i in kept.tolist()), window.ids[-1]]


def _save(
    path: Path, trained: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer
) -> None:
    tensors = {name: parameter.detach() for name, parameter in trained.items()}
    for name, parameter in trained.items():
        tensors |= {f"{name}/{key}": value for key, value in optimiser.state[parameter].items()}
    with replacing(path) as partial:
        save_file(tensors, partial)


def _restore(
    path: Path, trained: dict[str, torch.nn.Parameter], optimiser: torch.optim.Optimizer
) -> int:
    """Load a checkpoint, and give the number of steps behind it."""
    tensors = load_file(path)
    for stored, tensor in tensors.items():
        name, _, key = stored.partition("/")
        if key:
            optimiser.state[trained[name]][key] = tensor.to(trained[name].device, copy=True)
        else:
            trained[name].data.copy_(tensor)
    return int(tensors["head.bias/step"])
