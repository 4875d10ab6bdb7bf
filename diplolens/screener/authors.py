"""Inferring whom an author speaks for, from the handle and the text."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from diplolens.codebook.schema import folded
from diplolens.posts.post import handle
from diplolens.posts.text import plain
from diplolens.screener.ngrams import NgramModel

TEXTS, HANDLES = "texts.npz", "handles.npz"
_HANDLE_WEIGHT = 1.5
_OTHER_BY_TEXT, _OTHER_BY_HANDLE = -1.0, -0.75
"""Other countries are learned from swapped posts, which overstate how common they are."""


@dataclass(frozen=True)
class AuthorModel:
    """Each part has an output for each actor, and a last one for any other country."""

    texts: NgramModel
    handles: NgramModel
    actors: Sequence[str | None]

    @classmethod
    def load(cls, folder: Path, actors: Sequence[str | None]) -> Self:
        return cls(NgramModel.load(folder / TEXTS), NgramModel.load(folder / HANDLES), actors)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.texts.save(folder / TEXTS)
        self.handles.save(folder / HANDLES)

    def probabilities(self, text: str, account: str | None) -> dict[str | None, float]:
        scores = -np.logaddexp(0, -self.texts.log_odds(plain(text)))
        scores[-1] += _OTHER_BY_TEXT
        if account:
            scores[-1] += _OTHER_BY_HANDLE
            scores -= _HANDLE_WEIGHT * np.logaddexp(
                0, -self.handles.log_odds(folded(handle(account)))
            )
        shares = np.exp(scores - np.logaddexp.reduce(scores))
        found: dict[str | None, float] = {}
        for actor, share in zip([*self.actors, None], shares.tolist(), strict=True):
            found[actor] = found.get(actor, 0.0) + share
        return found
