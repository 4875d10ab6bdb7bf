"""`discover`: from posts or a run to a draft codebook."""

import logging
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from diplolens.backends.dispatch import Budget
from diplolens.codebook.schema import Codebook, Narrative
from diplolens.discovery.claims import FEWEST_POSTS, Claim
from diplolens.discovery.clustering import find_claims
from diplolens.discovery.corpus import Corpus
from diplolens.discovery.draft import Draft
from diplolens.discovery.wording import Editor
from diplolens.discovery.workspace import open_workspace
from diplolens.errors import DiplolensError, explained
from diplolens.graph.models import open_model
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import listed
from diplolens.posts.writers.output import Output
from diplolens.runs.labelling import File
from diplolens.runs.store.calls import Usage, total_usage
from diplolens.runs.store.recorder import Recorder
from diplolens.settings import Settings

_log = logging.getLogger(__name__)
MOST_NARRATIVES = 500


@dataclass(frozen=True)
class Discovery:
    codebook: Path
    narratives: list[Narrative]
    """The new ones, each with its `size` and perhaps `covered_by`."""
    rows: int
    unread: int
    """Rows that were skipped, or that the run has not labelled."""
    members: int
    """Rows that are in at least one of the narratives."""
    usage: Usage | None
    """Of the LLM in this call. None at `fast`."""
    errors: dict[str, int]
    """How many requests to the LLM failed, by cause. Calling again retries only those."""


def discover(
    source: File | Sequence[File],
    output: File,
    *,
    members: File | None = None,
    count: int | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> Discovery:
    """Draft a codebook of the claims that recur in posts or a run. Calling it again resumes.

    `count` is the most narratives, for all actors together. `members` gets each post's narratives.
    Without `overwrite`, the only files that it replaces are its own that nobody has edited.
    """
    if count is not None and not 1 <= count <= MOST_NARRATIVES:
        raise DiplolensError(f"The count must be from 1 to {MOST_NARRATIVES}.")
    paths, settings = listed(source), settings or Settings()
    targets = [Output(Path(file), overwrite=overwrite) for file in (output, members) if file]
    protected = [*paths, *filter(None, [settings.codebook, settings.accounts])]
    for target in targets:
        target.check_place(protected)
        protected.append(target.path)
    with explained(), open_workspace(paths, targets, settings, layout or Layout()) as workspace:
        run = workspace.run
        corpus = Corpus.of(run, workspace, settings)
        claims, usage, errors = _find(corpus, count), None, dict[str, int]()
        if settings.effort != "fast":
            claims, usage, errors = _edit(corpus, claims, workspace.answers, settings)
        draft = Draft(corpus, claims, run.codebook)
        targets[0].write_with(run, lambda _, file: draft.write_codebook(file))
        if members:
            targets[1].write_with(run, lambda _, file: draft.write_members(file))
    unread = sum(status != "ok" for _, status in corpus.rows)
    rows = {corpus.passages[member].row for claim in claims for member in claim.members}
    return Discovery(
        Path(output), draft.narratives, len(corpus.rows), unread, len(rows), usage, errors
    )


def _find(corpus: Corpus, count: int | None) -> list[Claim]:
    if not (claims := find_claims(corpus, count)):
        raise DiplolensError(
            f"No claim recurs in these {len(corpus.rows):,} rows. At least {FEWEST_POSTS} posts "
            "must make one in different words, so give more posts: a few hundred work well."
        )
    return claims


def _edit(
    corpus: Corpus, claims: list[Claim], answers: sqlite3.Connection, settings: Settings
) -> tuple[list[Claim], Usage, dict[str, int]]:
    model = settings.model if settings.extractor_model is None else settings.extractor_model
    # The questions are about new claims, on which no existing definition or example bears.
    unguided, no_labels = settings.model_copy(update={"examples": None}), Codebook.model_construct()
    log = Recorder(answers)
    before, budget = log.last_call(), Budget(settings.max_cost, log.spent())
    with open_model(model, unguided, no_labels, log, budget) as opened:
        editor = Editor(corpus, opened, settings)
        edited = editor.edit(claims)
    if not edited:
        _log.warning("The model confirmed no claim, so each is named by its key phrases.")
    elif unworded := sum(not claim.wording for claim in edited):
        _log.warning("Claims that the model did not word, which have key phrases: %d.", unworded)
    return edited or claims, total_usage(answers, before), dict(editor.errors)
