"""`discover`: from posts or a run to a draft codebook."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from diplolens.backends.dispatch import Budget
from diplolens.codebook.schema import Codebook, Narrative
from diplolens.discovery.claims import FEWEST_POSTS, Claim
from diplolens.discovery.clustering import find_claims
from diplolens.discovery.corpus import Corpus
from diplolens.discovery.draft import Draft
from diplolens.discovery.wording import Editor
from diplolens.errors import DiplolensError, explained
from diplolens.graph.models import open_model
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import listed
from diplolens.posts.writers.output import Output
from diplolens.runs.labelling import File, default_run, labelled
from diplolens.runs.store.calls import Usage, total_usage
from diplolens.runs.store.database import is_run, writing
from diplolens.runs.store.embeddings import RunEmbeddings
from diplolens.runs.store.recorder import Recorder
from diplolens.runs.store.run import Run
from diplolens.settings import Settings
from diplolens.storage.hashing import content_hash

_log = logging.getLogger(__name__)
MOST_NARRATIVES = 500
_LABELS, _ANSWERS = "labels.cache", "answers-{}.cache"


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
    folder = Path(output).with_name(default_run(paths, None).stem + ".discovery")
    targets = [Output(Path(file), overwrite=overwrite) for file in (output, members) if file]
    protected = [*paths, *filter(None, [settings.codebook, settings.accounts])]
    for target in targets:
        target.check_place(protected)
        protected.append(target.path)
    with (
        explained(),
        _work_folder(folder),
        _open_run(paths, folder, settings, layout or Layout(), targets) as run,
    ):
        corpus = Corpus.of(run, RunEmbeddings(run.database, run.path), settings)
        answers = _answers_file(folder, corpus)
        claims, usage, errors = _find(corpus, count), None, dict[str, int]()
        if settings.effort != "fast":
            claims, usage, errors = _edit(corpus, claims, answers, settings)
        draft = Draft(corpus, claims, run.codebook)
        targets[0].write_with(run, lambda _, file: draft.write_codebook(file))
        if members:
            targets[1].write_with(run, lambda _, file: draft.write_members(file))
    unread = sum(status != "ok" for _, status in corpus.rows)
    rows = {corpus.passages[member].row for claim in claims for member in claim.members}
    return Discovery(
        Path(output), draft.narratives, len(corpus.rows), unread, len(rows), usage, errors
    )


@contextmanager
def _work_folder(folder: Path) -> Iterator[None]:
    folder.mkdir(exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):  # It stays unless it is empty.
            folder.rmdir()


@contextmanager
def _open_run(
    paths: list[Path], folder: Path, settings: Settings, layout: Layout, targets: list[Output]
) -> Iterator[Run]:
    """The run that was given, or else one of the posts at `fast`. The targets are checked first."""
    given = len(paths) == 1 and is_run(paths[0])
    if given:
        with Run.open(paths[0]) as run:
            for target in targets:
                target.check_ownership(run)
            if settings.codebook or settings.accounts or settings.actor:
                _log.warning("A run has its own codebook and actors, and those are used.")
            yield run
        return
    with writing(folder / _LABELS) as database:
        for target in targets:
            target.check_ownership(Run(database, folder / _LABELS))
    fast = settings.model_copy(update={"effort": "fast", "system": "agents", "screener": True})
    with labelled(paths, folder / _LABELS, fast, layout, overwrite=True) as (run, _):
        yield run


def _answers_file(folder: Path, corpus: Corpus) -> Path:
    """Where the LLM's answers about these posts go. Those about another input are deleted.

    A wording is made from many posts, so it cannot be kept once any of them may have left.
    """
    texts = sorted({passage.text for passage in corpus.passages})
    path = folder / _ANSWERS.format(content_hash("posts", texts)[:16])
    for other in folder.glob(_ANSWERS.format("*") + "*"):
        if not other.name.startswith(path.name):
            other.unlink()
    return path


def _find(corpus: Corpus, count: int | None) -> list[Claim]:
    if not (claims := find_claims(corpus, count)):
        raise DiplolensError(
            f"No claim recurs in these {len(corpus.rows):,} rows. At least {FEWEST_POSTS} posts "
            "must make one in different words, so give more posts: a few hundred work well."
        )
    return claims


def _edit(
    corpus: Corpus, claims: list[Claim], answers: Path, settings: Settings
) -> tuple[list[Claim], Usage, dict[str, int]]:
    model = settings.model if settings.extractor_model is None else settings.extractor_model
    # The questions are about new claims, on which no existing definition or example bears.
    unguided, no_labels = settings.model_copy(update={"examples": None}), Codebook.model_construct()
    with writing(answers) as database:
        log = Recorder(database)
        before, budget = log.last_call(), Budget(settings.max_cost, log.spent())
        with open_model(model, unguided, no_labels, log, budget) as opened:
            editor = Editor(corpus, opened, settings)
            edited = editor.edit(claims)
        if not edited:
            _log.warning("The model confirmed no claim, so each is named by its key phrases.")
        return edited or claims, total_usage(database, before), dict(editor.errors)
