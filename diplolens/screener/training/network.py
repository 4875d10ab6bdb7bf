"""An encoder with a linear head, in torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import peft
import torch
import transformers

from diplolens.screener.training.origins import Origin
from diplolens.screener.training.trainer import DEVICE, pretrained
from diplolens.signals.maths import Floats

_FROZEN_SHARE = 1 / 3
"""The lowest layers stay as they are, which saves a fifth of the time."""
_ADAPTED = ["query", "key", "value", "dense"]
_OFFSET_GAIN = 10
"""An offset is a single number, which must move faster than the head's weights."""
_HAS_BFLOAT16 = (
    torch.cuda.is_bf16_supported()
    if DEVICE == "cuda"
    else bool(torch.cpu.get_capabilities().get("avx512_bf16"))
)


class Network(torch.nn.Module):
    def __init__(self, base: Path, labels: int, rank: int = 0) -> None:
        """With a `rank`, the layers are tuned through low-rank adapters (LoRA)."""
        super().__init__()
        self.encoder = pretrained(
            transformers.AutoModel,
            base,
            dtype=torch.float32,
            add_pooling_layer=False,
            attention_probs_dropout_prob=0.0,
            attn_implementation="eager",  # On a CPU, the fused one trains a third slower.
        )
        layers = self.encoder.encoder.layer
        lowest = int(len(layers) * _FROZEN_SHARE)
        self._frozen = [self.encoder.embeddings, *layers[:lowest]]
        for module in self._frozen:
            module.requires_grad_(False)
        for layer in layers[lowest:] if rank else ():
            options = peft.LoraConfig(r=rank, lora_alpha=2 * rank, target_modules=_ADAPTED)
            peft.inject_adapter_in_model(options, layer)
        self.head = torch.nn.Linear(self.encoder.config.hidden_size, labels)
        self.offsets = torch.nn.Parameter(torch.zeros(len(Origin) - 1, labels))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._frozen:
            module.eval()
        return self

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        """Each token's log-odds for each label, from its word embedding."""
        scores: torch.Tensor = self.head(self.encoder(inputs_embeds=words).last_hidden_state)
        return scores

    def log_odds(self, sequences: Sequence[list[int]]) -> torch.Tensor:
        """For each sequence of token ids, the mean of its tokens' log-odds."""
        rows = [torch.tensor(sequence, device=DEVICE) for sequence in sequences]
        ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=-1)
        mask = ids >= 0
        words = self.encoder.get_input_embeddings()(ids * mask)
        with torch.autocast(DEVICE, torch.bfloat16, enabled=_HAS_BFLOAT16):
            states = self.encoder(inputs_embeds=words, attention_mask=mask).last_hidden_state
        scores: torch.Tensor = self.head(
            (states.float() * mask[..., None]).sum(1) / mask.sum(1, True)
        )
        return scores

    def offset(self, origins: torch.Tensor) -> torch.Tensor:
        """How far each target's labeller draws the line from where the primary labels draw it."""
        return _OFFSET_GAIN * torch.nn.functional.pad(self.offsets, (0, 0, 1, 0)).gather(0, origins)

    def merge_adapters(self) -> dict[str, tuple[Floats, Floats]]:
        """Fold the adapters into their layers. Returns the two factors of each layer's change."""
        found = {}
        modules: list[tuple[str, Any]] = list(self.encoder.named_modules())
        for name, layer in modules:
            if hasattr(layer, "lora_A"):
                up = layer.lora_B["default"].weight * layer.scaling["default"]
                found[name] = up.numpy(force=True), layer.lora_A["default"].weight.numpy(force=True)
                layer.merge()
                self.encoder.set_submodule(name, layer.get_base_layer())
        return found
