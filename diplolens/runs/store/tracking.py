"""Finding a run's posts again in a new input, so that each keeps its id and its reviews.

A post's verdicts stay only if all that they rest on is the same, its actor included.
"""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from diplolens.codebook.schema import Codebook
from diplolens.posts.identity import Key, identity, is_cut, pair
from diplolens.posts.post import Post, Row, handle
from diplolens.posts.text import plain
from diplolens.runs.store.database import digest, scalar, text_id
from diplolens.runs.store.erasing import note_erased, start_erasing
from diplolens.runs.store.inputs import POST_FIELDS, write_rows

_FIRST_ROWS = """SELECT post, id, id = CAST(min(position) AS TEXT) AS numbered, account
FROM rows GROUP BY post"""
_COPY_REVIEWS = """INSERT OR IGNORE INTO reviews
SELECT :to, coder, kind, yes, leaning, judged, time FROM reviews
WHERE post = :from ORDER BY rowid"""
_CONFLICTS = """SELECT 1 FROM reviews a JOIN reviews b USING (coder, kind)
WHERE a.post = ? AND b.post = ? AND (a.yes, a.leaning, a.judged) != (b.yes, b.leaning, b.judged)"""


@dataclass
class Losses:
    labelled: int = 0
    """Labelled posts whose text is nowhere in the new input."""
    reviews: int = 0
    example: str = ""
    """The text of a post whose review is lost."""


class _Stored(NamedTuple):
    id: int
    post: Post
    key: Key


def track_posts(database: sqlite3.Connection, rows: Iterable[Row], codebook: Codebook) -> Losses:
    """Replace the rows, and delete the posts that have none left. `erase_calls` must follow."""
    newest = scalar(database, "SELECT coalesce(max(id), 0) FROM posts")
    database.execute(f"CREATE TEMP TABLE old_rows AS {_FIRST_ROWS}")
    write_rows(database, rows)
    start_erasing(database)
    tracker = _Tracker(database, codebook, newest)
    if scalar(database, "SELECT 1 FROM posts WHERE id NOT IN (SELECT post FROM rows)"):
        tracker.track()
    database.execute("DROP TABLE old_rows")
    return tracker.losses


class _Tracker:
    def __init__(self, database: sqlite3.Connection, codebook: Codebook, newest: int) -> None:
        """Posts with an id above `newest` have just been added."""
        self._database, self._codebook, self._newest = database, codebook, newest
        self._book = text_id(database, codebook.model_dump_json())
        self.losses = Losses()

    def track(self) -> None:
        """Posts are sorted on disk, so that only those of one identity are in memory at a time."""
        database = self._database
        self._list_posts()
        database.execute("CREATE TEMP TABLE moves (new INTEGER PRIMARY KEY, old INTEGER)")
        database.execute("CREATE TEMP TABLE stale (post INTEGER PRIMARY KEY, book INTEGER)")
        listed = database.execute(
            f"""SELECT identity, present, row, numbered, author, posts.id, {POST_FIELDS}
            FROM listed JOIN posts ON posts.id = post
            WHERE identity IN (SELECT identity FROM listed WHERE NOT present)
            ORDER BY identity, post"""
        )
        for _, group in groupby(listed, itemgetter(0)):
            gone, present = list[_Stored](), list[_Stored]()
            for _, is_present, row, numbered, account, id_, *fields in group:
                post = self._resolved(Post(*fields))
                author = account and handle(account)
                key = Key(None if numbered else row, post.text, post.language, post.country, author)
                (present if is_present else gone).append(_Stored(id_, post, key))
            self._track_copies(gone, present)
        self._apply()

    def _list_posts(self) -> None:
        """Make the table `listed`: each post, old or new, with its identity and its first row."""
        database = self._database
        database.create_function("identity", 1, lambda text: digest(identity(text).encode()))
        database.create_function("is_cut", 2, is_cut)
        for statement in (
            f"""CREATE TEMP TABLE listed AS
            SELECT p.id AS post, identity(p.text) AS identity, new.post NOT NULL AS present,
                coalesce(new.id, old.id) AS row, coalesce(new.numbered, old.numbered) AS numbered,
                coalesce(new.account, old.account) AS author
            FROM posts p LEFT JOIN ({_FIRST_ROWS}) new ON new.post = p.id
            LEFT JOIN old_rows old ON old.post = p.id""",
            "CREATE INDEX temp.listed_by_row ON listed (row)",
            # A text that an earlier reader took in its shortened form is still the same post.
            f"""UPDATE listed SET identity = coalesce((
                SELECT new.identity FROM listed new JOIN posts a ON a.id = listed.post
                JOIN posts b ON b.id = new.post
                WHERE new.row = listed.row AND new.post > {self._newest} AND is_cut(a.text, b.text)
            ), identity)
            WHERE NOT present AND identity NOT IN (SELECT identity FROM listed WHERE present)""",
        ):
            database.execute(statement)

    def _resolved(self, post: Post) -> Post:
        """The post with its actor's id, however the input spells the name."""
        return replace(post, country=self._codebook.actor_named(post.country or "") or post.country)

    def _track_copies(self, gone: list[_Stored], present: list[_Stored]) -> None:
        """For the posts of one identity: those that have no row any more, and those that do."""
        new = [stored for stored in present if stored.id > self._newest]
        pairs = pair([s.key for s in gone], [s.key for s in new])
        # What is left is paired in order: a text that was cut short, and its full form.
        pairs |= zip(_others(gone, pairs), _others(new, pairs.values()), strict=False)
        for old, successor in ((gone[a], new[b]) for a, b in pairs.items()):
            self._database.execute("INSERT INTO moves VALUES (?, ?)", [successor.id, old.id])
            book = self._book if old.post == successor.post else None
            self._database.execute("INSERT INTO stale VALUES (?, ?)", [old.id, book])
        if len(gone) == 1:  # Its rows may now be several posts, as their authors are told apart.
            for index in _others(new, pairs.values()):
                self._database.execute(_COPY_REVIEWS, {"from": gone[0].id, "to": new[index].id})
        renumbered = {new[b].id: gone[a].id for a, b in pairs.items()}
        kept = [stored._replace(id=renumbered.get(stored.id, stored.id)) for stored in present]
        for index in _others(gone, pairs):
            self._drop(gone[index], kept)
        still_read = {plain(stored.post.text) for stored in present}
        for stored in gone:
            if plain(stored.post.text) not in still_read:
                note_erased(self._database, stored.id, stored.post.text)

    def _drop(self, stored: _Stored, copies: list[_Stored]) -> None:
        """Its reviews pass to a copy of the post, if there is one whose own do not differ."""
        database, id_ = self._database, stored.id
        database.execute("INSERT INTO stale VALUES (?, NULL)", [id_])
        labelled = """SELECT 1 FROM settings s JOIN verdicts v ON v.settings = s.id AND v.post = ?
            WHERE error IS NULL"""
        self.losses.labelled += not copies and bool(scalar(database, labelled, id_))
        if not (reviews := scalar(database, "SELECT count(*) FROM reviews WHERE post = ?", id_)):
            return
        heirs = (copy.id for copy in copies if _may_be_one(stored.key, copy.key))
        if heir := next((c for c in heirs if not scalar(database, _CONFLICTS, id_, c)), None):
            database.execute(_COPY_REVIEWS, {"from": id_, "to": heir})
        else:
            self.losses.reviews += reviews
            self.losses.example = self.losses.example or " ".join(stored.post.text.split())
        database.execute("DELETE FROM reviews WHERE post = ?", [id_])

    def _apply(self) -> None:
        for statement in (
            """DELETE FROM verdicts WHERE rowid IN (
                SELECT v.rowid FROM stale CROSS JOIN settings s
                JOIN verdicts v ON v.settings = s.id AND v.post = stale.post
                WHERE s.codebook IS NOT stale.book)""",
            "DELETE FROM posts WHERE id IN (SELECT post FROM stale)",
            "UPDATE posts SET id = old FROM moves WHERE id = new",
            "UPDATE rows SET post = old FROM moves WHERE post = new",
            "DELETE FROM draws WHERE post NOT IN (SELECT id FROM posts)",
            "INSERT INTO erasures VALUES (datetime('now'))",
            *(f"DROP TABLE {name}" for name in ("listed", "moves", "stale")),
        ):
            self._database.execute(statement)


def _may_be_one(first: Key, second: Key) -> bool:
    """Whether two copies of a text may be one post, and not the posts of two actors."""
    same_id = first.id is not None and first.id == second.id
    return same_id or None in (first.actor, second.actor) or first.actor == second.actor


def _others(posts: list[_Stored], taken: Iterable[int]) -> list[int]:
    return sorted({*range(len(posts))}.difference(taken))
