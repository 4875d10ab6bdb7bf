"""`contrast`: how the labels' shares differ between groups of posts, or around a date."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

from diplolens.errors import DiplolensError, explained
from diplolens.report import engine
from diplolens.report.dataset import Dataset
from diplolens.runs.store.run import Run


@dataclass(frozen=True)
class Difference:
    """One label's share in a group, less its share in what the group is compared against."""

    label: str
    label_name: str
    group: str
    against: str
    posts: int
    against_posts: int
    accounts: int
    against_accounts: int
    share: float
    against_share: float
    difference: float
    low: float
    high: float
    """`low` and `high` bound the difference's 95% interval."""
    p: float
    p_adjusted: float
    """By Holm's method, over all the differences of the contrast."""
    clear: bool
    """Whether `p_adjusted` is under 0.05."""
    corrected: bool
    """Whether both shares are corrected from the coded sample."""


@dataclass(frozen=True)
class Contrast:
    title: str
    scope: str
    """Which posts were counted."""
    note: str
    """How the figures were worked out."""
    differences: list[Difference]


def contrast(
    run: str | Path,
    *,
    by: str | None = None,
    split: str | date | None = None,
    against: str | None = None,
    weight: str | None = None,
    actor: str | None = None,
    reposts: bool = True,
    whole_population: bool = False,
    day_first: bool | None = None,
) -> Contrast:
    """Compare the groups of the column `by`, or posts from the day `split` on with earlier ones.

    Each of three or more groups is compared with all the others, or with the group `against`.
    Intervals are clustered by account, unless the accounts are the `whole_population`.
    """
    if bool(by) == bool(split):
        raise DiplolensError("Give either --by COLUMN or --split DATE.")
    if against and split:
        raise DiplolensError("--against names a group of --by, and does not go with --split.")
    with explained(), Run.open(run) as stored:
        dataset, codebook = Dataset(stored, day_first), stored.codebook
        groups, weights = ([dataset.columns.named(name)] if name else [] for name in (by, weight))
        data = dataset.packed(groups, weights, dated=bool(split))

    def actor_name(name: str | None) -> str | None:
        return name and (codebook.name_of(codebook.actor_named(name)) or name)

    view = {
        "by": "".join(groups),
        "split": split.strftime("%Y-%m-%d") if isinstance(split, date) else split,
        "against": actor_name(against) if groups == ["actor"] else against,
        "weight": "".join(weights),
        "actor": actor_name(actor),
        "originals": "" if reposts else "1",
        "population": "1" if whole_population else "",
    }
    found = engine.call("contrast", data, {key: value for key, value in view.items() if value})
    differences = [Difference(**row) for row in found["differences"]]
    return Contrast(found["title"], found["scope"], found["note"], differences)
