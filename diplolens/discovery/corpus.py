"""What discovery reads of a run: each post, or each passage of a document."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from diplolens.codebook.schema import folded
from diplolens.posts.post import handle
from diplolens.posts.text import length, plain
from diplolens.runs.store.results import SELECTED, Result
from diplolens.runs.store.run import Run
from diplolens.screener.embedding import DIMENSIONS, EmbeddingStore, embed
from diplolens.screener.ngrams import Ints
from diplolens.settings import Settings
from diplolens.signals.maths import Floats
from diplolens.signals.trace import Status
from diplolens.terminal import in_chunks

_NOT_PROSE = re.compile(r"@\w+|[\W\d_]+")
_FEWEST_LETTERS = 20
"""A shorter text is too short to make a claim."""
_FEWEST_POSTS, _ENOUGH_POSTS, _ENOUGH_SHARE = 12, 50, 0.1
_CHUNK = 512


class Passage(NamedTuple):
    """A post, or a passage of a document."""

    row: int
    span: tuple[int, int] | None
    """Where it is in its document. None for a post."""
    text: str
    actor: str | None
    """The actor's name, which need not be in the codebook."""
    language: str | None
    account: str | None
    narratives: tuple[str, ...]
    """Those that the run gave it."""


@dataclass(frozen=True)
class Corpus:
    rows: list[tuple[str, Status]]
    """The id and status of every row of the input."""
    passages: list[Passage]
    embeddings: Floats
    probabilities: Floats
    """Passage by label of the run's codebook."""

    @classmethod
    def of(cls, run: Run, store: EmbeddingStore, settings: Settings) -> Self:
        rows, passages, probabilities = [], [], []
        formatter, labels = run.formatter(), run.codebook.outputs
        for number, row in enumerate(run.select(SELECTED, "ORDER BY r.position")):
            results = list(formatter.passage_results(row))
            rows.append((results[0]["document"], results[0]["status"]))
            for result in filter(_may_make_a_claim, results):
                actor = run.codebook.name_of(result["actor"]) or result.get("actor_name")
                passages.append(_passage(number, result, actor))
                own = [result["probabilities"].get(label, 0) for label in labels]
                probabilities.append(np.array(own, np.float32))
        embeddings = np.empty((len(passages), DIMENSIONS), np.float32)
        for chunk in in_chunks("Embedding", range(len(passages)), _CHUNK, settings.progress):
            embeddings[chunk] = embed([passages[n].text for n in chunk], settings.threads, store)
        return cls(rows, passages, embeddings, np.array(probabilities))

    def by_actor(self) -> Iterator[tuple[str | None, Ints]]:
        """Each actor's passages. Actors with few are put together with the posts that have none."""
        groups = defaultdict[str, list[int]](list)
        for number, passage in enumerate(self.passages):
            groups[folded(passage.actor or "")].append(number)
        enough = max(_FEWEST_POSTS, min(_ENOUGH_POSTS, _ENOUGH_SHARE * len(self.passages)))
        small = [key for key, own in groups.items() if not key or len(own) < enough]
        if len(small) > 1:
            groups[""] = sorted(number for key in small for number in groups.pop(key))
        for key, own in sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])):
            ((name, _),) = Counter(self.passages[number].actor for number in own).most_common(1)
            yield name if key else None, np.array(own)


def _may_make_a_claim(result: Result) -> bool:
    letters = length(_NOT_PROSE.sub("", plain(result["text"])))
    return result["status"] == "ok" and letters >= _FEWEST_LETTERS


def _passage(row: int, result: Result, actor: str | None) -> Passage:
    span = None if result["id"] == result["document"] else (result["start"], result["end"])
    account = result["account"] and handle(result["account"])
    narratives = tuple(result["narratives"])
    return Passage(row, span, result["text"], actor, result["language"], account, narratives)
