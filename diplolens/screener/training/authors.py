"""Fitting the models that infer a post's actor."""

from collections.abc import Sequence

import numpy as np

from diplolens.codebook.schema import Codebook, folded
from diplolens.posts.post import handle
from diplolens.posts.text import plain
from diplolens.screener.authors import AuthorModel
from diplolens.screener.ngrams import NgramModel
from diplolens.screener.training.examples import Example
from diplolens.screener.training.linear import fit_ngrams
from diplolens.screener.training.synthetic_authors import SyntheticAuthors

_FEWEST_POSTS = 10
_STRANGER_POSTS_EVERY = 2
_STRANGERS_A_HANDLE = 10
_NOBODIES_A_HANDLE = 10
_ANYONE = "?"


def fit_authors(examples: Sequence[Example], codebook: Codebook, seed: int) -> AuthorModel | None:
    texts = {
        a.id: [plain(e.post.text) for e in examples if e.actor == a.id] for a in codebook.actors
    }
    texts = {actor: own for actor, own in texts.items() if len(own) >= _FEWEST_POSTS}
    if not texts:
        return None
    synthetic = SyntheticAuthors(codebook.actors, texts, seed)
    posts: list[tuple[str, str | None]] = [
        (text, actor) for actor, own in texts.items() for text in own
    ]
    posts += [(plain(e.post.text), None) for e in examples if e.post.country and not e.actor]
    for example in examples[::_STRANGER_POSTS_EVERY]:
        if example.actor is not None and example.actor in texts:
            swapped = synthetic.post(plain(example.post.text), example.actor, example.post.language)
            posts += [(swapped, None)] if swapped else []

    accounts = sorted(
        {
            (folded(handle(e.post.account)), e.actor)
            for e in examples
            if e.post.account and e.actor and e.actor in texts
        }
    )
    stems = {name: synthetic.stem(name, actor) for name, actor in accounts}
    # Twice, so that even the n-grams that only one account has are kept, and it is remembered.
    handles: list[tuple[str, str | None]] = [*accounts, *accounts]
    personal = [name for name, stem in stems.items() if name and not stem]
    for name, stem in stems.items():
        if stem:
            handles += [(synthetic.handle(name, stem), None) for _ in range(_STRANGERS_A_HANDLE)]
    if personal:
        handles += [
            (synthetic.nobody(personal), _ANYONE) for _ in range(_NOBODIES_A_HANDLE * len(stems))
        ]
    actors: list[str | None] = [*texts]
    return AuthorModel(_classifier(posts, actors, 30), _classifier(handles, actors, 30), actors)


def _classifier(
    rows: Sequence[tuple[str, str | None]], actors: Sequence[str | None], c: float
) -> NgramModel:
    classes = [*actors, None]
    targets = [
        [1 / len(classes) if actor == _ANYONE else actor == name for name in classes]
        for _, actor in rows
    ]
    shaped = np.array(targets, float).reshape(len(rows), len(classes))
    return fit_ngrams([text for text, _ in rows], shaped, c)
