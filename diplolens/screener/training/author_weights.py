"""Fitting the weights that turn an account's evidence into the probability of each country."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np
from scipy import optimize, special

from diplolens.screener.authors.evidence import (
    FEATURES,
    HandleEvidence,
    PostEvidence,
    features,
)
from diplolens.signals.maths import Floats

Kind = Literal["actor", "other", "synthetic", "mirrored"]

_SHARES: dict[Kind, float] = {"actor": 0.5, "other": 0.2, "synthetic": 0.15, "mirrored": 0.15}
"""Of the loss. So before any evidence, an account is as likely to be an actor's as not."""
_REAL = ("actor", "other")
_SIZES = (1, 2, 4, 10, 25, 64)
_MOST_DRAWS = 12
_FEWEST_TO_MIRROR = 10
_L2 = 3e-4
_INVENTED = "?"


class AccountEvidence(NamedTuple):
    """As read by models that were not trained on the account."""

    kind: Kind
    country: str
    posts: list[PostEvidence]
    handle: HandleEvidence | None


class _Draw(NamedTuple):
    """Some of an account's posts, with or without its handle."""

    features: Floats
    right: list[bool]
    """For each candidate. For another country's account, every untrained one is right."""
    group: tuple[Kind, int]
    weight: float


def fit_weights(trained: Sequence[str], accounts: list[AccountEvidence], seed: int) -> list[float]:
    """A conditional logit over the candidate countries, with one weight for each feature."""
    rng = random.Random(seed)
    accounts = [*accounts, *_mirrored(accounts, rng)]
    draws = [draw for account in accounts for draw in _draws(trained, account, rng)]
    totals = defaultdict[tuple[Kind, int], float](float)
    for draw in draws:
        totals[draw.group] += draw.weight
    share = np.array([_SHARES[d.group[0]] * d.weight / totals[d.group] for d in draws]) / len(
        _SIZES
    )
    rows = np.concatenate([draw.features for draw in draws], dtype=float)
    right = np.concatenate([draw.right for draw in draws])
    owner = np.repeat(np.arange(len(draws)), [len(draw.right) for draw in draws])

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = special.softmax(rows @ weights)
        of_all, of_right = np.bincount(owner, odds), np.bincount(owner, odds * right)
        slopes = share[owner] * odds * (1 / of_all[owner] - right / of_right[owner])
        value = share @ np.log(of_all / of_right) + _L2 * weights @ weights
        return float(value), slopes @ rows + 2 * _L2 * weights

    fitted = optimize.minimize(loss, np.zeros(len(FEATURES)), jac=True, method="L-BFGS-B").x
    return [round(weight, 4) for weight in fitted.tolist()]


def _draws(trained: Sequence[str], account: AccountEvidence, rng: random.Random) -> Iterator[_Draw]:
    """Samples of every size, so that the probabilities hold for small accounts and lone posts."""
    posts = account.posts
    for size in (size for size in _SIZES if size <= 2 * len(posts)):
        repeats = min(max(len(posts) // size, 1), _MOST_DRAWS) if account.kind in _REAL else 1
        for _ in range(repeats):
            drawn = rng.sample(posts, min(size, len(posts)))
            for handle in [account.handle, None] if account.handle else [None]:
                candidates, rows = features(trained, drawn, handle)
                right = [
                    country == account.country
                    if account.kind == "actor"
                    else country not in trained
                    for country in candidates
                ]
                yield _Draw(rows, right, (account.kind, size), len(posts) ** 0.5 / repeats)


def _mirrored(accounts: Sequence[AccountEvidence], rng: random.Random) -> Iterator[AccountEvidence]:
    """Accounts whose n-grams point to an actor, but which speak of it as of another country.

    N-grams follow the topic, so they take a country that disputes with an actor for that actor.
    Each of these is an actor's account with the actor in the place of the country it names most.
    """
    personal = [a.handle for a in accounts if a.kind == "other" and a.handle]
    personal = [handle for handle in personal if not handle.spellings]
    for kind, country, posts, _ in accounts:
        named = Counter(other for post in posts for other in post.own if other != country)
        if kind == "actor" and named and len(posts) >= _FEWEST_TO_MIRROR:
            swaps = {country: _INVENTED, named.most_common(1)[0][0]: country}
            swapped = [
                PostEvidence(scores, {swaps.get(c, c): value for c, value in own.items()}, None)
                for scores, own, _ in posts
                if country in own
            ]
            handle = rng.choice(personal) if personal else None
            yield AccountEvidence("mirrored", _INVENTED, swapped, handle)
