"""Fitting the author model, which guesses an account's actor."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from diplolens.codebook.schema import Codebook, folded
from diplolens.posts.post import Post, handle, spelt
from diplolens.posts.text import plain
from diplolens.screener.authors.countries import Countries
from diplolens.screener.authors.evidence import MOST_CHARACTERS, EvidenceReader, masked, sample
from diplolens.screener.authors.model import SHIPPED, AuthorModel, AuthorWeights, account_hash
from diplolens.screener.ngrams import NgramModel
from diplolens.screener.training.author_weights import AccountEvidence, Kind, fit_weights
from diplolens.screener.training.countries import build_countries
from diplolens.screener.training.linear import fit_ngrams
from diplolens.screener.training.synthetic_authors import Account, SyntheticAuthors

_FEWEST_POSTS = 10
"""To learn an actor."""
_FEWEST_ACCOUNTS, _FEWEST_OTHER_COUNTRIES = 200, 10
"""To learn every part anew. With less, the shipped parts are better than new ones would be."""
_MOST_POSTS, _MOST_SYNTHETIC_POSTS = 100, 24
"""Of one account, so that the n-grams are a country's and not one prolific author's."""
_FOLDS = 4
_NGRAM_C, _CONTEXT_C = 10, 2
_PERSONAL_HANDLES_AN_ACCOUNT = 2
_ANYONE = "?"


def fit_authors(
    posts: Iterable[Post], codebook: Codebook, seed: int, *, may_replace: bool = True
) -> AuthorModel:
    """Learns from every post that has a country, whether or not that is one of the actors.

    Without `may_replace`, it adds to the shipped model however many accounts there are.
    """
    countries = build_countries().including(codebook.actors)
    accounts = group_accounts(posts, codebook, countries)
    counts = Counter(account.country for account in accounts for _ in account.posts)
    actors = [*map(countries.of_actor, codebook.actors)]
    trained = [country for country in actors if counts[country] >= _FEWEST_POSTS]
    others = counts.keys() - set(actors)
    remembered = {account_hash(name): country for name, country, _ in accounts if name}
    enough = len(remembered) >= _FEWEST_ACCOUNTS and len(others) >= _FEWEST_OTHER_COUNTRIES
    if may_replace and trained and enough:
        data = _TrainingData.of(accounts, trained, countries, seed)
        features = fit_weights(trained, [*data.out_of_fold()], seed)
        weights = AuthorWeights(trained=trained, features=features, accounts=remembered)
        return AuthorModel(data.fit(range(len(accounts))), weights, codebook)

    shipped = AuthorModel.load(SHIPPED, codebook)
    reader = shipped.reader
    # New n-gram models are for a new actor, and must not cost one that the shipped ones know.
    if set(trained) > set(actors) & set(reader.trained) and len(trained) + bool(others) > 1:
        data = _TrainingData.of(accounts, trained, countries, seed)
        reader = data.fit(range(len(accounts)), reader.contexts)
    learned = {"trained": reader.trained, "accounts": shipped.weights.accounts | remembered}
    return AuthorModel(reader, shipped.weights.model_copy(update=learned), codebook)


def group_accounts(
    posts: Iterable[Post], codebook: Codebook, countries: Countries
) -> list[Account]:
    """Each account with a sample of its posts. One that is given several countries is nameless."""
    of_actor = {actor.id: countries.of_actor(actor) for actor in codebook.actors}
    by_handle = defaultdict[str, dict[str, list[Post]]](lambda: defaultdict(list))
    for post in posts:
        if post.country:
            actor = codebook.actor_named(post.country)
            country = of_actor[actor] if actor else countries.named(post.country)
            by_handle[handle(post.account or "")][country].append(post)
    accounts = []
    for name, by_country in sorted(by_handle.items()):
        for country, own in sorted(by_country.items()):
            if name and len(by_country) == 1:
                spelling = min(spelt(post.account or "") for post in own)
                accounts.append(Account(spelling, country, sample(own, _MOST_POSTS)))
            else:
                accounts += [Account(None, country, [post]) for post in sample(own, len(own))]
    return accounts


def folds(accounts: Sequence[Account], trained: Sequence[str], count: int) -> list[int]:
    """Each account's fold. Another country's accounts share one, so it is unseen when tested."""
    others = sorted({account.country for account in accounts} - set(trained))
    ranked = sorted(
        range(len(accounts)), key=lambda n: (accounts[n].country, -len(accounts[n].posts))
    )
    ranks = {n: rank for rank, n in enumerate(ranked)}
    return [
        (ranks[n] if account.country in trained else others.index(account.country)) % count
        for n, account in enumerate(accounts)
    ]


@dataclass(frozen=True)
class _TrainingData:
    accounts: Sequence[Account]
    synthetic: dict[int, Account]
    """By the place in `accounts` of the one that each was made from."""
    trained: list[str]
    countries: Countries
    maker: SyntheticAuthors

    @classmethod
    def of(
        cls, accounts: Sequence[Account], trained: list[str], countries: Countries, seed: int
    ) -> _TrainingData:
        own = {n: account for n, account in enumerate(accounts) if account.country in trained}
        maker = SyntheticAuthors([*own.values()], countries, seed)
        return cls(
            accounts, {n: maker.account(a) for n, a in own.items()}, trained, countries, maker
        )

    def out_of_fold(self) -> Iterator[AccountEvidence]:
        """Each account's evidence, as read by models that were not trained on it."""
        fold_of = folds(self.accounts, self.trained, _FOLDS)
        for fold in range(_FOLDS):
            reader = self.fit([n for n, own in enumerate(fold_of) if own != fold])
            for n in (n for n, own in enumerate(fold_of) if own == fold):
                if n in self.synthetic:
                    yield _read(reader, "actor", self.accounts[n])
                    yield _read(reader, "synthetic", self.synthetic[n])
                else:
                    yield _read(reader, "other", self.accounts[n])

    def fit(self, chosen: Sequence[int], contexts: NgramModel | None = None) -> EvidenceReader:
        real = [self.accounts[n] for n in chosen]
        made = [self.synthetic[n] for n in chosen if n in self.synthetic]
        made = [account._replace(posts=account.posts[:_MOST_SYNTHETIC_POSTS]) for account in made]
        texts = [
            (masked(text, self.countries.mentions(text), self.trained), country)
            for text, country in _texts([*real, *made])
        ]
        handles = [(folded(name), country) for name, country, _ in (*real, *made) if name]
        if personal := [
            folded(a.name) for a in real if a.name and not self.countries.owner(a.name)
        ]:
            count = _PERSONAL_HANDLES_AN_ACCOUNT * len(real)
            handles += [(self.maker.personal_handle(personal), _ANYONE) for _ in range(count)]
        return EvidenceReader(
            self.trained,
            self._classifier(texts),
            self._classifier(handles),
            contexts or self._fit_contexts(real),
            self.countries,
        )

    def _fit_contexts(self, accounts: Sequence[Account]) -> NgramModel:
        rows = [
            (mention.context, mention.country == country)
            for text, country in _texts(accounts)
            for mention in self.countries.mentions(text)
        ]
        targets = np.array([own for _, own in rows], float).reshape(-1, 1)
        return fit_ngrams([context for context, _ in rows], targets, _CONTEXT_C)

    def _classifier(self, rows: Sequence[tuple[str, str]]) -> NgramModel:
        """An output for each trained country, and a last one for any other."""
        targets = np.zeros((len(rows), len(self.trained) + 1))
        for target, (_, country) in zip(targets, rows, strict=True):
            if country == _ANYONE:
                target[:] = 1 / len(target)
            else:
                target[self.trained.index(country) if country in self.trained else -1] = 1
        return fit_ngrams([text for text, _ in rows], targets, _NGRAM_C)


def _texts(accounts: Iterable[Account]) -> Iterator[tuple[str, str]]:
    for account in accounts:
        yield from ((plain(post.text[:MOST_CHARACTERS]), account.country) for post in account.posts)


def _read(reader: EvidenceReader, kind: Kind, account: Account) -> AccountEvidence:
    by_handle = reader.handle(account.name) if account.name else None
    return AccountEvidence(kind, account.country, [*map(reader.post, account.posts)], by_handle)
