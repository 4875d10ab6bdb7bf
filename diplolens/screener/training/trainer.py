"""The training loop that the screener's encoders and the baselines share."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from safetensors.torch import load_file, save_file
from tqdm.auto import tqdm

from diplolens.atomic import replacing
from diplolens.hub import explained, repo_and_revision

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
_WARMUP = 0.08
_CHECKPOINT_SECONDS = 120


class Hyper(NamedTuple):
    epochs: int
    batch_size: int
    rate: float
    decay: float = 0.01
    head_rate: float = 1e-3


def pretrained(kind: Any, name: str | Path, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    repo, revision = repo_and_revision(str(name))
    with explained(str(name)):
        return kind.from_pretrained(repo, revision=revision, **options)


def start_at_base_rates(head: torch.nn.Linear, targets: torch.Tensor) -> None:
    """So that the first steps go to telling posts apart. A target is NaN where not known."""
    with torch.no_grad():
        head.weight.zero_()
        head.bias.copy_(((targets.nansum(0) + 0.5) / ((targets >= 0).sum(0) + 1)).logit())


def batched(lengths: Sequence[float], size: int, rng: random.Random) -> list[list[int]]:
    """Indices in shuffled batches of like length, so that little time goes on padding."""
    order = sorted(range(len(lengths)), key=lambda i: lengths[i] + rng.uniform(0, 3))
    batches = [order[start : start + size] for start in range(0, len(order), size)]
    return rng.sample(batches, len(batches))


def train(
    model: torch.nn.Module,
    loss: Callable[[list[int]], torch.Tensor],
    lengths: Sequence[float],
    hyper: Hyper,
    seed: int,
    *,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> None:
    """Minimise `loss` over batches of indices, going on from the checkpoint if there is one.

    `lengths` has each item's length in tokens. Parameters outside `model.encoder` are the head.
    """
    trained = {name: p for name, p in model.named_parameters() if p.requires_grad}
    groups = [
        {"params": [p for name, p in trained.items() if name.startswith("encoder") == own]}
        for own in (True, False)
    ]
    optimiser = torch.optim.AdamW(groups, weight_decay=hyper.decay, fused=True)
    rng = random.Random(seed)
    batches = [b for _ in range(hyper.epochs) for b in batched(lengths, hyper.batch_size, rng)]
    done = _restore(checkpoint, trained, optimiser) if checkpoint and checkpoint.exists() else 0
    model.train()
    saved_at, steps = time.monotonic(), range(done, len(batches))
    for step in tqdm(steps, "Training", len(batches), initial=done, disable=not progress):
        share = (step + 0.5) / len(batches)
        slope = min(share / _WARMUP, (1 - share) / (1 - _WARMUP))
        optimiser.param_groups[0]["lr"] = hyper.rate * slope
        optimiser.param_groups[1]["lr"] = hyper.head_rate * (1 - share)
        # Seeding each step makes a resumed run the same as an undisturbed one.
        torch.manual_seed(seed * len(batches) + step)
        loss(batches[step]).backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(trained.values(), 2.0)
        optimiser.step()
        optimiser.zero_grad()
        if checkpoint and (time.monotonic() - saved_at > _CHECKPOINT_SECONDS or step == steps[-1]):
            _save(checkpoint, trained, optimiser)
            saved_at = time.monotonic()
    model.eval()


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
    """Load a checkpoint, and return the number of steps that it has behind it."""
    tensors = load_file(path)
    for stored, tensor in tensors.items():
        name, _, key = stored.partition("/")
        if key:
            optimiser.state[trained[name]][key] = tensor.to(trained[name].device, copy=True)
        else:
            trained[name].data.copy_(tensor)
    return int(tensors["head.bias/step"])
