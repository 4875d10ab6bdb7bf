"""Writes the embedder's graph: `python -m diplolens.screener.training.embedder`."""

import torch

from diplolens.codebook.schema import Codebook
from diplolens.hub import fetch
from diplolens.screener.embedding import BASE, DIMENSIONS, GRAPH
from diplolens.screener.encoder import Vocabulary
from diplolens.screener.training.export import export
from diplolens.screener.training.network import Network


def main() -> None:
    """Untrained adapters change nothing, and a network with adapters leaves its matrices out."""
    torch.manual_seed(0)
    vocabulary = Vocabulary(BASE)
    network = Network(fetch(BASE, "config.json").parent, DIMENSIONS, rank=1)
    torch.nn.init.eye_(network.head.weight)
    torch.nn.init.zeros_(network.head.bias)
    sample = [vocabulary.tokenizer.windows("", p.text)[0].ids for p in Codebook.load().probes]
    export(network, sample, GRAPH)


if __name__ == "__main__":
    main()
