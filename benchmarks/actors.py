"""How often the actor is inferred rightly."""

import csv
from pathlib import Path
from statistics import fmean

from benchmarks.common import CODEBOOK, dev_posts, parser, row
from diplolens import Layout
from diplolens.screener.authors import AuthorModel
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.authors import fit_authors
from diplolens.screener.training.examples import read_examples

FOLDS = 3


def guess(model: AuthorModel, text: str, account: str | None) -> str | None:
    chances = model.probabilities(text, account)
    return max(chances, key=chances.__getitem__)


def main() -> None:
    data = parser(__doc__).parse_args().data
    model, posts = Fitted().authors(CODEBOOK), dev_posts(data)
    dev = [
        (post["text"], post["user_name"], CODEBOOK.actor_named(post["country"])) for post in posts
    ]
    with Path(__file__).with_name("other_countries.csv").open(encoding="utf-8") as file:
        others = [(post["text"], post["account"], None) for post in csv.DictReader(file)]
    row("Posts", "Count", "Handle and text", "Text alone")
    for name, cases in (("dev", dev), ("other countries, invented", others)):
        both = fmean(guess(model, text, account) == actor for text, account, actor in cases)
        row(
            name,
            len(cases),
            f"{both:.3f}",
            f"{fmean(guess(model, t, None) == a for t, _, a in cases):.3f}",
        )

    train = read_examples(
        [data / task / "train.jsonl" for task in ("techniques", "narratives")], CODEBOOK, Layout()
    )
    accounts, right = sorted({account for _, account, _ in dev}), []
    for fold in range(FOLDS):
        unseen = set(accounts[fold::FOLDS])
        refitted = fit_authors([e for e in train if e.post.account not in unseen], CODEBOOK, 0)
        right += [
            guess(refitted, text, account) == actor
            for text, account, actor in dev
            if account in unseen
        ]
    row("dev, each account left out of training", len(right), f"{fmean(right):.3f}", "")


if __name__ == "__main__":
    main()
