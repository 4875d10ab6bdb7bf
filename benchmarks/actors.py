"""How often an account's actor is guessed rightly, with the list of official handles left off."""

import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.common import CODEBOOK, parser, row
from diplolens.posts.post import Post, handle
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.rows import read_rows
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.authors.model import AuthorModel
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.authors import fit_authors, folds, group_accounts

TRAIN = ("techniques/train", "narratives/train", "unlabelled", "model-labelled/later-train")
TRAIN += ("other-countries",)
DEV = ("techniques/dev", "narratives/dev", "model-labelled/later-dev")
FOLDS = 3
SIZES = (25, 10, 3, 1)
MOST_DRAWS = 8
GROUPS = ("The four actors", "Ukraine", "Other countries")


def accounts_in(data: Path, names: tuple[str, ...]) -> dict[str, list[Post]]:
    accounts = defaultdict(dict)
    for found in read_rows([data / f"{name}.jsonl" for name in names], Layout()):
        accounts[handle(found.account)][found.post.text] = replace(
            found.post, account=found.account
        )
    return {name: list(posts.values()) for name, posts in sorted(accounts.items())}


def trials(model: AuthorModel, accounts: list[list[Post]]) -> Iterator[tuple]:
    """Each trial's name and group, whether it was right, and the posts that it stands for."""
    attributor, rng = Attributor(CODEBOOK, lambda: model, official=dict), random.Random(0)
    for posts in sorted(accounts, key=len, reverse=True):
        actor = CODEBOOK.actor_named(country := posts[0].country)
        group = GROUPS[0] if actor else country if country in GROUPS else GROUPS[2]
        posts = [replace(post, country=None) for post in rng.sample(posts, len(posts))]
        hidden = [[replace(post, account="_") for post in posts]] if len(posts) >= 10 else []
        draws = {"Whole accounts": [posts], "Those of 10 posts or more, handle hidden": hidden}
        for size in SIZES:
            starts = range(0, len(posts) - size + 1, size)[:MOST_DRAWS]
            draws[f"Accounts cut to {size} posts"] = [posts[at : at + size] for at in starts]
        draws["Lone posts with no account"] = [[replace(p, account=None)] for p in posts[:40]]
        for name, own in draws.items():
            for drawn in own:
                right = attributor.of_account(drawn).actor == actor
                yield name, group, right, len(posts) / len(own)


def show(title: str, results: list[tuple]) -> None:
    row(title, *GROUPS)
    for name in dict.fromkeys(result[0] for result in results):
        cells = [[r[2:] for r in results if r[:2] == (name, group)] for group in GROUPS]
        row(name, *(f"{fmean(*zip(*own, strict=True)):.3f}" if own else "" for own in cells))


def main() -> None:
    data, shipped = parser(__doc__).parse_args().data, Fitted().authors(CODEBOOK)
    show("Dev, shipped weights", [*trials(shipped, [*accounts_in(data, DEV).values()])])

    by_handle, results = accounts_in(data, TRAIN), []
    posts = [post for own in by_handle.values() for post in own]
    accounts = group_accounts(posts, CODEBOOK, shipped.reader.countries)
    fold_of = folds(accounts, shipped.weights.trained, FOLDS)
    for fold in range(FOLDS):
        unseen = {handle(a.name) for a, own in zip(accounts, fold_of, strict=True) if own == fold}
        model = fit_authors([p for p in posts if handle(p.account) not in unseen], CODEBOOK, 0)
        results += trials(model, [by_handle[name] for name in sorted(unseen)])
    show("Left out of training", results)

    invented = Path(__file__).with_name("other_countries.csv")
    attributor = Attributor(CODEBOOK, lambda: shipped, official=dict)
    right = [not attributor.of_post(found.post).actor for found in read_rows([invented], Layout())]
    row("Other countries' embassies and ministries, one invented post each", f"{fmean(right):.3f}")


if __name__ == "__main__":
    main()
