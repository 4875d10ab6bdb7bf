"""Turning examples into what the encoder is trained on."""

import hashlib
from collections.abc import Sequence

import numpy as np

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.posts.text import plain
from diplolens.screener.tokens import WindowTokenizer, context
from diplolens.screener.training.examples import Example
from diplolens.screener.training.finetune import TrainingWindow

_WITHOUT_ACTOR = 0.08
"""The share of posts shown without their actor, as posts of no known actor will be."""
_PROPAGANDA_WEIGHT = 1.5
_LABEL_WEIGHT = 0.7


def lessons(
    examples: Sequence[Example], codebook: Codebook, tokenizer: WindowTokenizer
) -> list[TrainingWindow]:
    outputs = list(codebook.definition_hashes)
    importance = np.array(
        [_PROPAGANDA_WEIGHT if o == PROPAGANDA else _LABEL_WEIGHT for o in outputs]
    )
    made = []
    for example in examples:
        known = example.targets(codebook)
        targets = np.array([known.get(output, 0.0) for output in outputs])
        weights = importance * [output in known for output in outputs]
        actor = None if example.draw("actor") < _WITHOUT_ACTOR else example.actor
        windows = tokenizer.windows(
            context(codebook.name_of(actor), example.post.kind), plain(example.post.text)
        )
        made += [TrainingWindow(window, targets, weights / len(windows)) for window in windows]
    return made


def digest(made: Sequence[TrainingWindow], *recipe: object) -> str:
    """Names a checkpoint, so that it is never resumed on other data."""
    hashed = hashlib.sha256(repr(recipe).encode())
    for lesson in made:
        hashed.update(repr(lesson.window.ids).encode())
        hashed.update(lesson.targets.tobytes() + lesson.weights.tobytes())
    return hashed.hexdigest()[:16]
