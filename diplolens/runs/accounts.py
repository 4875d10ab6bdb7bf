"""Giving each account of a run one actor, before any of its posts is labelled."""

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

from diplolens.baselines.manifest import Baseline
from diplolens.codebook.schema import Codebook
from diplolens.graph.team import attributor_for
from diplolens.posts.post import Attribution, Post, handle, spelt
from diplolens.runs.store.accounts import posts_by_account, unstated_accounts
from diplolens.runs.store.summary import GuessedAccount
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.terminal import progress

_MANY_ROWS = 5000
"""From which guessing takes long enough to show a bar."""


@dataclass(frozen=True)
class Accounts:
    """Those that have a row with no actor."""

    attributions: Mapping[str, Attribution]
    guessed: list[GuessedAccount]
    """The largest first."""
    listed: Mapping[str, str]
    """The user's own list."""

    @classmethod
    def of(cls, database: sqlite3.Connection, settings: Settings, codebook: Codebook) -> Self:
        if not (unstated := unstated_accounts(database)):
            return cls({}, [], {})
        fitted = Fitted(None if Baseline.of(settings) else settings.fitted)
        attributor, attributions = attributor_for(settings, codebook, fitted), {}
        total = sum(rows for _, rows in unstated.values())
        with progress("Finding actors", total, settings.progress and total > _MANY_ROWS) as bar:
            for name, posts in posts_by_account(database):
                if name in unstated:
                    attributions[name] = attributor.of_account(posts)
                    bar.update(unstated[name][1])
        guessed = [
            GuessedAccount(spelt(written), found.name, rows, found.evidence)
            for name, (written, rows) in unstated.items()
            if (found := attributions[name]).source == "inferred"
        ]
        return cls(attributions, sorted(guessed, key=lambda a: -a.rows), attributor.listed)

    def attributed(self, batch: dict[int, Post]) -> dict[int, Post]:
        """The posts with their accounts' attributions, which go with them to any system."""
        return batch | {
            number: replace(post, attribution=found)
            for number, post in batch.items()
            if post.account and (found := self.attributions.get(handle(post.account)))
        }
