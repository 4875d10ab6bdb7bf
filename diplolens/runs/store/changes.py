"""Giving a run a new input, unless that would lose work that the user has not agreed to lose."""

import logging
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.post import Row
from diplolens.runs.store.database import begin, scalar
from diplolens.runs.store.erasing import erase_calls
from diplolens.runs.store.inputs import write_rows
from diplolens.runs.store.run import Run
from diplolens.runs.store.tracking import Losses, track_posts

_log = logging.getLogger(__name__)
_FEWEST_TO_TELL = 10
"""A file of fewer posts may have had every one of them edited."""


class Input(NamedTuple):
    rows: Iterable[Row]
    """They are gone through more than once."""
    files: list[str]
    overwrite: bool = False


def check_input(database: sqlite3.Connection, given: Input, codebook: Codebook) -> None:
    """Raise what `replace_input` would, before any model is opened. Nothing is changed."""
    if not given.overwrite:
        begin(database)
        try:
            _replace_posts(database, given, codebook)
        finally:
            database.rollback()


def replace_input(database: sqlite3.Connection, given: Input, codebook: Codebook) -> None:
    """Within the caller's transaction. Posts that have left are deleted, with their calls."""
    if not Run(database).generation():
        write_rows(database, given.rows)
        return
    if reviews := _replace_posts(database, given, codebook).reviews:
        _log.warning("Reviews dropped with their posts, as --overwrite allows: %d.", reviews)
    erase_calls(database)


def _replace_posts(database: sqlite3.Connection, given: Input, codebook: Codebook) -> Losses:
    before = Run(database).settings["inputs"]
    labelled = scalar(database, "SELECT count(DISTINCT post) FROM verdicts WHERE error IS NULL")
    losses = track_posts(database, given.rows, codebook)
    if given.overwrite:
        return losses
    if losses.labelled and _is_another(before, given.files, losses.labelled, labelled):
        names = ", ".join(Path(file).name for file in before) or "another input"
        reviews = f", and {losses.reviews:,} reviews" if losses.reviews else ""
        raise DiplolensError(
            f"The run file holds the labels of {names}. This input would drop "
            f"{losses.labelled:,} of its {labelled:,} labelled posts{reviews}. Choose another "
            "output or --run, give the earlier input too, or replace it with --overwrite."
        )
    if losses.reviews:
        raise DiplolensError(
            f"Reviews would be lost ({losses.reviews:,}), such as that of “{losses.example[:60]}”. "
            "Its post has left the input, has another text, or is now one with a post that was "
            "reviewed differently. Put the post back as it was, or drop them with --overwrite."
        )
    return losses


def _is_another(before: list[str], now: list[str], dropped: int, labelled: int) -> bool:
    """Whether this is another input, and not the same one edited, renamed or added to."""
    named = before and all(file in now and Path(file).name != "-" for file in before)
    if named:
        return dropped == labelled >= _FEWEST_TO_TELL
    return len(before) > 1 or 2 * dropped >= labelled
