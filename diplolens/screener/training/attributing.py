"""Finding the actors of training posts, as `label` finds them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from diplolens.posts.post import Labels, Post, handle
from diplolens.screener.authors.attribution import Attributor


def attributed(rows: Sequence[tuple[Post, Labels]], attributor: Attributor) -> Iterator[Post]:
    """Each post with its attribution. A row that has an actor's narrative states that actor."""
    owners = {n.id: n.actor for n in attributor.codebook.narratives if n.actor}
    stating, by_account = [], defaultdict(list)
    for post, labels in rows:
        named = sorted(owners.keys() & ((labels.narratives or set()) | labels.leaning))
        stating.append(replace(post, country=post.country or (owners[named[0]] if named else None)))
        by_account[handle(post.account or "")].append(stating[-1])
    pooled = {
        name: attributor.of_account(posts)
        for name, posts in by_account.items()
        if name and not all(post.country for post in posts)
    }
    for (post, _), stated in zip(rows, stating, strict=True):
        of_account = pooled.get(handle(post.account or ""))
        yield replace(post, attribution=attributor.of_post(replace(stated, attribution=of_account)))


def with_known_authors(posts: Iterable[Post]) -> list[Post]:
    """What the author model learns from: each post's country, unless that is its own guess."""
    return [
        replace(post, country=found.name)
        for post in posts
        if (found := post.attribution) and found.name and not found.probabilities
    ]
