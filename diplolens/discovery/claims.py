"""A claim that recurs, as each step of discovery passes it on."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from diplolens.discovery.corpus import Corpus
from diplolens.screener.ngrams import Ints

FEWEST_POSTS = 3
"""That make a claim in different words."""
_CENTRAL_SHARE, _FEWEST_CENTRAL, _MOST_CENTRAL = 0.3, 10, 100
_REDUNDANCY = 0.5
"""How much a post's likeness to those already chosen counts against it."""


class Wording(NamedTuple):
    name: str
    description: str


@dataclass(frozen=True)
class Claim:
    actor: str | None
    members: Ints
    """Positions in the corpus, the most typical first."""
    wording: Wording | None = None
    """The LLM's. Without one, the claim is named by its key phrases."""
    checked: int = 0
    confirmed: int = 0
    """How many members the LLM read, and how many of those fit the wording."""


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def typical(corpus: Corpus, members: Ints, count: int) -> list[int]:
    """Some of the first members, chosen by maximal marginal relevance so that they differ."""
    members = distinct(corpus, members)
    central = members[
        : min(max(int(_CENTRAL_SHARE * len(members)), _FEWEST_CENTRAL), _MOST_CENTRAL)
    ]
    vectors = corpus.embeddings[central]
    likeness = vectors @ vectors.T
    chosen = [0]
    while len(chosen) < min(count, len(central)):
        merit = likeness.mean(1) - _REDUNDANCY * likeness[:, chosen].max(1)
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
    return [int(central[index]) for index in chosen]


def distinct(corpus: Corpus, members: Ints) -> Ints:
    """The members in their order, without those that repeat an earlier one's text."""
    first: dict[str, int] = {}
    for member in members.tolist():
        first.setdefault(corpus.passages[member].text, member)
    return np.array([*first.values()])
