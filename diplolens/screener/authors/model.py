"""The author model: from an account's handle and posts to the probability of each country."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
import yaml
from pydantic import Field

from diplolens.codebook.schema import Codebook
from diplolens.posts.post import Post, handle
from diplolens.screener.authors.countries import Countries
from diplolens.screener.authors.evidence import (
    FEATURES,
    EvidenceReader,
    claimed,
    features,
    pieces,
    sample,
)
from diplolens.screener.ngrams import NgramModel
from diplolens.storage.stored import Stored

SHIPPED = Path(__file__).parents[2] / "fitted" / "authors"
_OFFICIAL = Path(__file__).with_name("official.yaml")
_NGRAM_MODELS = ("texts", "handles", "contexts")
_COUNTRIES, _WEIGHTS = "countries.json", "weights.json"


class AuthorWeights(Stored):
    format: Literal[1] = 1
    trained: list[str]
    """The countries that the n-gram models tell apart, in their order."""
    features: list[float] = Field(min_length=len(FEATURES), max_length=len(FEATURES))
    accounts: dict[str, str]
    """The country of each training account, by `account_hash`."""


class Guess(NamedTuple):
    probabilities: dict[str, float]
    """For each trained country. What they leave of 1 is the probability of any other."""
    claimed: set[str]
    """The countries that the handle spells as its own or, if none, that the posts name most."""


def account_hash(account: str) -> str:
    """Recognises a training account without listing its name."""
    return hashlib.sha256(handle(account).encode()).hexdigest()[:12]


@cache
def official_accounts() -> dict[str, str]:
    """The country of each well-known official handle."""
    listed = yaml.safe_load(_OFFICIAL.read_bytes())
    return {handle(name): country for country, names in listed.items() for name in names.split()}


@dataclass(frozen=True)
class AuthorModel:
    reader: EvidenceReader
    weights: AuthorWeights
    codebook: Codebook

    @classmethod
    def load(cls, folder: Path, codebook: Codebook, actors: Iterable[str] = ()) -> Self:
        """`actors` are the names that the fitted folder's manifest has.

        A folder from before 0.3.0 has only the n-gram models of those actors. The other parts are
        about no one country, so the shipped ones serve.
        """
        complete = folder if (folder / _WEIGHTS).exists() else SHIPPED
        countries = Countries.load(complete / _COUNTRIES).including(codebook.actors)
        weights = AuthorWeights.load(complete / _WEIGHTS)
        if complete != folder:
            weights = weights.model_copy(update={"trained": [*map(countries.named, actors)]})
        texts, handles, contexts = (
            NgramModel.load(parent / f"{name}.npz")
            for parent, name in zip((folder, folder, complete), _NGRAM_MODELS, strict=True)
        )
        reader = EvidenceReader(weights.trained, texts, handles, contexts, countries)
        return cls(reader, weights, codebook)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        for name in _NGRAM_MODELS:
            getattr(self.reader, name).save(folder / f"{name}.npz")
        self.reader.countries.save(folder / _COUNTRIES)
        self.weights.save(folder / _WEIGHTS)

    @property
    def actors(self) -> list[str]:
        """The ids of the codebook's actors that it was trained on."""
        return [actor for country in self.weights.trained if (actor := self.actor_of(country))]

    def actor_of(self, country: str) -> str | None:
        return self._actors_by_country.get(country)

    @cached_property
    def _actors_by_country(self) -> dict[str, str]:
        return {self.reader.countries.of_actor(actor): actor.id for actor in self.codebook.actors}

    def remembered(self, account: str) -> str | None:
        """The country of an account that was in training."""
        return self.weights.accounts.get(account_hash(account))

    def guess(self, account: str | None, posts: Sequence[Post]) -> Guess:
        reader, trained = self.reader, self.weights.trained
        by_handle = reader.handle(account) if account else None
        by_post = [reader.post(piece) for piece in sample(pieces(posts))]
        scores = features(trained, by_post, by_handle)[1] @ self.weights.features
        shares = np.exp(scores - np.logaddexp.reduce(scores)).tolist()
        return Guess(dict(zip(trained, shares, strict=False)), claimed(trained, by_post, by_handle))
