"""Labelled posts as training targets, and the slice that is held out of training."""

import hashlib
import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import tee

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
from diplolens.signals.weights import Family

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
    origins: Mapping[Family, int] = field(default_factory=dict)
    """For each family of labels that is not among the primary ones, its `Origin`."""

    def targets(self, codebook: Codebook) -> dict[str, float]:
        """The labels that are known for this post.

        A technique is learned given that the post is propaganda. So its probability can never
        exceed that of propaganda, and posts with unknown techniques do not skew its base rate.
        """
        labels, targets = self.labels, {}
        if labels.propaganda is not None and codebook.techniques:
            targets[PROPAGANDA] = float(labels.propaganda)
        if labels.propaganda and labels.techniques is not None:
            targets |= {t.id: float(t.id in labels.techniques) for t in codebook.techniques}
        if labels.narratives is not None:
            for narrative in codebook.narratives_of(self.actor):
                leaning = LEANING * (narrative.id in labels.leaning)
                targets[narrative.id] = 1.0 if narrative.id in labels.narratives else leaning
        return {label: target for label, target in targets.items() if label not in labels.uncoded}

    def draw(self, purpose: str) -> float:
        return draw(purpose, self.post.text)


def draw(purpose: str, text: str) -> float:
    """A number in [0, 1) that is the same for every copy of the text."""
    digest = hashlib.sha256(f"{purpose}\n{plain(text)}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


def read_posts(sources: Iterable[Source], layout: Layout, attributor: Attributor) -> list[Example]:
    """Every post with its actor and its labels, of which it may have none.

    Rows with the same id and text are one post, which may have some labels in each file.
    """
    reader, merged = LabelReader(attributor.codebook), dict[tuple[str, str], tuple[Post, Labels]]()
    for source in sources:
        found, again = tee(read_with_records([source], layout))
        usable = reader.labels(source, (record for row, record in again if not row.skipped))
        for row, _ in found:
            if row.skipped:
                _log.warning("Not used: %s", row.skipped)
            elif (labels := next(usable) or Labels()) and plain(row.post.text):
                if earlier := merged.get((row.id, row.post.text)):
                    labels = _joined(earlier[1], labels, attributor.codebook)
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


def warn_of_unplaced(posts: Sequence[Example], codebook: Codebook) -> None:
    unplaced = sum(
        e.labels.narratives is not None and not (e.actor or e.post.country) for e in posts
    )
    if unplaced and any(narrative.actor for narrative in codebook.narratives):
        _log.warning(
            "%d posts have no actor, so they teach nothing about any actor's narratives. "
            "If they have one, give --accounts or --actor.",
            unplaced,
        )


def enough_examples(posts: Sequence[Example], codebook: Codebook) -> list[Example]:
    """Those that have labels. Too few are an error."""
    warn_of_unplaced(posts, codebook)
    if partly := sum(
        e.labels.techniques is not None and e.labels.propaganda is None for e in posts
    ):
        _log.warning(
            "%d posts are coded for only some techniques, so they teach nothing about techniques. "
            "Code the others too, or add a column `propaganda`.",
            partly,
        )
    check_enough(len(examples := [post for post in posts if post.targets(codebook)]))
    return examples


def check_enough(labelled: int) -> None:
    if labelled < FEWEST_EXAMPLES:
        raise DiplolensError(
            f"Only {labelled} posts have labels, and training needs {FEWEST_EXAMPLES}. "
            "Labels go in the fields propaganda, techniques, narratives and leaning, "
            "or in a column for each label."
        )


def target_matrix(examples: Sequence[Example], codebook: Codebook) -> Floats:
    """A column for each of the codebook's outputs, with NaN where it is not known."""
    outputs, known = codebook.outputs, (e.targets(codebook) for e in examples)
    return np.array([[own.get(output, np.nan) for output in outputs] for own in known])


def _joined(first: Labels, second: Labels, codebook: Codebook) -> Labels:
    """The second's labels, and the first's where the second does not know."""
    labels = first if second.propaganda is None else second
    own = frozenset(narrative.id for narrative in codebook.narratives)
    early, late = (
        frozenset() if x.narratives is None else own - x.uncoded for x in (first, second)
    )
    if known := early | late:
        narratives = (first.narratives or frozenset()) - late | (second.narratives or frozenset())
        leaning, uncoded = first.leaning - late | second.leaning, labels.uncoded - own | own - known
        labels = replace(labels, narratives=narratives, leaning=leaning, uncoded=uncoded)
    return labels


def split(
    examples: list[Example], seed: int, share: float = _HELD_OUT
) -> tuple[list[Example], list[Example]]:
    """Those to train on, and those to fit the adjudicator on, each in a seeded order."""
    drawn = sorted(((e.draw(f"split {seed}"), e) for e in examples), key=lambda pair: pair[0])
    return [e for at, e in drawn if at >= share], [e for at, e in drawn if at < share]
