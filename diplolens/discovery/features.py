"""What is clustered: which posts, and what of them, so that the clusters are claims."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import numpy as np

from diplolens.discovery.corpus import Corpus
from diplolens.runs.store.database import digest
from diplolens.screener.embedding import embed, unit
from diplolens.screener.ngrams import Ints
from diplolens.signals.maths import Floats

_MOST_SAMPLED = 10_000
_SAME_MESSAGE = 0.96
_BLOCK = 1000
_STANCE_WEIGHT = 0.5
"""Of the existing labels beside the embedding. With more, the clusters just repeat those labels."""
_ACCOUNT_WEIGHT = 0.5
"""An account's mean is partly its style, and partly the claims that it makes most."""
_LANGUAGE_PRIOR, _ACCOUNT_PRIOR = 5, 20
"""The number of posts at which half of a group's mean is taken for the group's own."""
_ROUTINE = (
    "The president had a telephone conversation with his counterpart.",
    "The foreign minister met the ambassador today. They discussed bilateral relations.",
    "Watch live: the minister's press conference begins at 10:00.",
    "The consulate is closed on Monday. Apply for visas and passports online.",
    "Thank you all! Congratulations, happy holidays and best wishes.",
    "Read the full statement and see the photos at the link. Follow us and subscribe.",
)
_LIKE_ROUTINE, _MOST_LABELLED = 0.785, 0.3


def features_of(corpus: Corpus, positions: Ints) -> Floats:
    """A unit row for each passage: its embedding less its language and account, and its stance.

    An embedding says little about whether a post is for or against its subject. The probabilities
    of the existing labels do.
    """
    passages = [corpus.passages[position] for position in positions]
    meaning = corpus.embeddings[positions]
    meaning -= meaning.mean(0)
    _subtract_means(meaning, (passage.language for passage in passages), _LANGUAGE_PRIOR, 1)
    _subtract_means(meaning, (p.account for p in passages), _ACCOUNT_PRIOR, _ACCOUNT_WEIGHT)
    stance = np.sqrt(corpus.probabilities[positions])
    return unit(np.hstack([unit(meaning), _STANCE_WEIGHT * (stance - stance.mean(0))]))


def _subtract_means(
    vectors: Floats, groups: Iterable[str | None], prior: int, weight: float
) -> None:
    rows = defaultdict[str | None, list[int]](list)
    for row, group in enumerate(groups):
        rows[group].append(row)
    for own in rows.values():
        vectors[own] -= weight * vectors[own].sum(0) / (len(own) + prior)


def sample_of(corpus: Corpus, positions: Ints) -> Ints:
    """Indices into `positions`: a sample, in which a message that is repeated stands once."""
    by_text = {corpus.passages[position].text: n for n, position in enumerate(positions.tolist())}
    texts = sorted(by_text, key=lambda text: digest(text.encode()))[:_MOST_SAMPLED]
    drawn = np.array([by_text[text] for text in texts])
    vectors = corpus.embeddings[positions[drawn]]
    repeats = [
        np.tril(vectors[n : n + _BLOCK] @ vectors[: n + _BLOCK].T > _SAME_MESSAGE, n - 1).any(1)
        for n in range(0, len(drawn), _BLOCK)
    ]
    kept: Ints = drawn[~np.concatenate(repeats)]
    return kept


def is_routine(corpus: Corpus, positions: Ints) -> bool:
    """Whether these are notices of meetings, greetings and the like, and carry no narrative."""
    likeness = _routine_embeddings() @ unit(corpus.embeddings[positions].mean(0))
    labelled = np.mean([bool(corpus.passages[position].narratives) for position in positions])
    return bool(likeness.max() >= _LIKE_ROUTINE and labelled < _MOST_LABELLED)


@cache
def _routine_embeddings() -> Floats:
    return embed(_ROUTINE)
