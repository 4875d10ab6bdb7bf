"""Reading a run's posts by account, and dropping verdicts whose account has another actor now."""

import sqlite3
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

from diplolens.posts.post import Attribution, Post, handle

_UNSTATED = "p.country IS NULL AND p.account NOT NULL"


def unstated_accounts(database: sqlite3.Connection) -> dict[str, tuple[str, int]]:
    """For each account with rows that state no actor: how it is written, and how many they are."""
    database.create_function("handle", 1, handle, deterministic=True)
    query = f"""SELECT handle(p.account), min(p.account), count(*)
    FROM rows r JOIN posts p ON p.id = r.post WHERE r.skipped IS NULL AND {_UNSTATED} GROUP BY 1"""
    return {name: (written, rows) for name, written, rows in database.execute(query) if name}


def posts_by_account(database: sqlite3.Connection) -> Iterator[tuple[str, Iterator[Post]]]:
    """Each handle with its distinct posts, also those that state an actor."""
    database.create_function("handle", 1, handle, deterministic=True)
    query = """SELECT handle(r.account), p.text, p.country, r.account, p.kind, p.language
    FROM (SELECT DISTINCT account, post FROM rows WHERE account NOT NULL AND skipped IS NULL) r
    JOIN posts p ON p.id = r.post ORDER BY 1"""
    for name, rows in groupby(database.execute(query), itemgetter(0)):
        yield name, (Post(*row[1:]) for row in rows)


def drop_outdated_verdicts(
    database: sqlite3.Connection, settings: int, attributions: Mapping[str, Attribution]
) -> None:
    """An account's actor depends on all of its posts, so new ones can change that of the old."""

    def outdated(account: str, *stored: str | None) -> bool:
        now = attributions.get(handle(account))
        return now is not None and stored != (now.actor, now.name, now.source)

    if not attributions:
        return
    database.create_function("outdated", 4, outdated)
    database.execute(
        f"""DELETE FROM verdicts WHERE rowid IN (
        SELECT v.rowid FROM verdicts v JOIN posts p ON p.id = v.post
        WHERE v.settings = ? AND {_UNSTATED} AND outdated(p.account,
            json_extract(verdict, '$.actor'), json_extract(verdict, '$.actor_name'),
            json_extract(verdict, '$.actor_source')))""",
        [settings],
    )
