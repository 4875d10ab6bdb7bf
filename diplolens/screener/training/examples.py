"""Labelled posts as training targets, and the slice that is held out of training."""

import hashlib
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import Labels, Post
from diplolens.posts.readers.labelled import LabelReader
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.rows import read_with_records
from diplolens.posts.readers.sources import Source
from diplolens.posts.text import plain
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.attributing import attributed
from diplolens.signals.maths import Floats

_log = logging.getLogger(__name__)
LEANING = 0.45
"""The target for a narrative that a post only leans towards."""
_HELD_OUT = 0.1
FEWEST_EXAMPLES = 20


@dataclass(frozen=True, slots=True)
class Example:
    post: Post
    actor: str | None
    labels: Labels

    def targets(self, codebook: Codebook) -> dict[str, float]:
        """The labels that are known for this post.

        A technique is learned given that the post is propaganda. So its probability can never
        exceed that of propaganda, and posts with unknown techniques do not skew its base rate.
        """
        labels, targets = self.labels, {}
        if labels.propaganda is not None and codebook.techniques:
            targets[PROPAGANDA] = float(labels.propaganda)
        if labels.techniques:
            targets |= {t.id: float(t.id in labels.techniques) for t in codebook.techniques}
        if labels.narratives is not None:
            for narrative in codebook.narratives_of(self.actor):
                leaning = LEANING * (narrative.id in labels.leaning)
                targets[narrative.id] = 1.0 if narrative.id in labels.narratives else leaning
        return targets

    def draw(self, purpose: str) -> float:
        """A number in [0, 1) that is the same for every copy of the text."""
        digest = hashlib.sha256(f"{purpose}\n{plain(self.post.text)}".encode()).digest()
        return int.from_bytes(digest[:6]) / 2**48


def read_posts(sources: Iterable[Source], layout: Layout, attributor: Attributor) -> list[Example]:
    """Every post with its actor and its labels, of which it may have none.

    Rows with the same id and text are one post, which may have some labels in each file.
    """
    reader, merged = LabelReader(attributor.codebook), dict[tuple[str, str], tuple[Post, Labels]]()
    for source in sources:
        for row, record in read_with_records([source], layout):
            if row.skipped:
                _log.warning("Not used: %s", row.skipped)
            elif plain(row.post.text):
                labels = reader.labels(source, record) or Labels()
                if earlier := merged.get((row.id, row.post.text)):
                    labels = _joined(earlier[1], labels)
                merged[row.id, row.post.text] = replace(row.post, account=row.account), labels
    rows = list(merged.values())
    return [
        Example(post, post.attribution.actor if post.attribution else None, labels)
        for post, (_, labels) in zip(attributed(rows, attributor), rows, strict=True)
    ]


def read_examples(
    sources: Iterable[Source],
    codebook: Codebook,
    layout: Layout,
    attributor: Attributor | None = None,
) -> list[Example]:
    """The posts that have labels."""
    attributor = attributor or Attributor(codebook, partial(Fitted().authors, codebook))
    return [post for post in read_posts(sources, layout, attributor) if post.targets(codebook)]


def enough_examples(posts: Sequence[Example], codebook: Codebook) -> list[Example]:
    """Those that have labels. Too few are an error."""
    unplaced = sum(
        e.labels.narratives is not None and not (e.actor or e.post.country) for e in posts
    )
    if unplaced and any(narrative.actor for narrative in codebook.narratives):
        _log.warning(
            "%d posts have no actor, so they teach nothing about any actor's narratives. "
            "If they have one, give --accounts or --actor.",
            unplaced,
        )
    if len(examples := [post for post in posts if post.targets(codebook)]) < FEWEST_EXAMPLES:
        raise DiplolensError(
            f"Only {len(examples)} posts have labels, and training needs {FEWEST_EXAMPLES}. "
            "Labels go in the fields propaganda, techniques, narratives and leaning."
        )
    return examples


def target_matrix(examples: Sequence[Example], codebook: Codebook) -> Floats:
    """A column for each of the codebook's outputs, with NaN where it is not known."""
    outputs, known = codebook.outputs, (e.targets(codebook) for e in examples)
    return np.array([[own.get(output, np.nan) for output in outputs] for own in known])


def _joined(first: Labels, second: Labels) -> Labels:
    rhetoric = first if second.propaganda is None else second
    story = first if second.narratives is None else second
    return replace(rhetoric, narratives=story.narratives, leaning=story.leaning)


def split(
    examples: list[Example], seed: int, share: float = _HELD_OUT
) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those to fit the adjudicator on, each in a seeded order."""
    drawn = sorted(((e.draw(f"split {seed}"), e) for e in examples), key=lambda pair: pair[0])
    return [e for at, e in drawn if at >= share], [e for at, e in drawn if at < share]
