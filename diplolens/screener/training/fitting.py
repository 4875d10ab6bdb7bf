"""`fit`: from labelled files to a fitted folder."""

import logging
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from diplolens.agents.examiner import Examiner
from diplolens.backends.dispatch import Budget
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError, explained, needing
from diplolens.graph.assembly import open_models
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import codebook_for, listed
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import (
    AUTHORS,
    ENCODER,
    MANIFEST,
    MODELS,
    NGRAMS,
    Fitted,
    Manifest,
    calibration_file,
)
from diplolens.screener.training.examples import Example, enough_examples, split
from diplolens.screener.training.recipe import Recipe
from diplolens.settings import Settings
from diplolens.signals.aggregator import ROLES

_log = logging.getLogger(__name__)
_WORK = ".work"


def fit(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    settings: Settings | None = None,
    layout: Layout | None = None,
    recipe: Recipe | None = None,
    llm_posts: int = 300,
    run: str | Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Train the screener and, if an effort above `fast` is set, weigh the LLM's signals.

    Calling it again goes on from where it stopped. `run` keeps the LLM's answers for good.
    """
    settings, recipe, folder = settings or Settings(), recipe or Recipe(), Path(output)
    if "effort" not in settings.model_fields_set:
        settings = settings.model_copy(update={"effort": "fast"})
    with explained():
        codebook = codebook_for(listed(labelled), settings.codebook)
        examples = enough_examples(listed(labelled), codebook, layout or Layout())
        done = _already_fitted(folder, partial(recipe.hash, examples, codebook), overwrite)
        work = folder / _WORK
        work.mkdir(parents=True, exist_ok=True)
        # The models are opened first, so that a wrong name fails before the training.
        with writing(Path(run) if run else work / "answers.run") as database:
            recorder = Recorder(database)
            with open_models(
                settings, codebook, recorder, Budget(settings.max_cost, recorder.spent())
            ) as models:
                if not done:
                    _install(_train(examples, codebook, recipe, work, settings), work, folder)
                train, held_out = split(examples, recipe.seed)
                # A post that has both kinds of label teaches twice for the same price.
                held_out.sort(
                    key=lambda e: e.labels.propaganda is None or e.labels.narratives is None
                )
                for model in dict.fromkeys(models.values()):
                    from diplolens.calibration.fitting import fit_calibration

                    examiner, identity = (
                        Examiner(codebook, dict.fromkeys(ROLES, model)),
                        model.backend.identity,
                    )
                    trust = fit_calibration(
                        identity,
                        examiner,
                        train,
                        held_out[:llm_posts],
                        codebook,
                        Fitted(folder),
                        settings,
                    )
                    trust.save(calibration_file(folder, identity))
        shutil.rmtree(work)
    return folder


def _already_fitted(folder: Path, recipe_hash: Callable[[int], str], overwrite: bool) -> bool:
    if (folder / MANIFEST).exists():
        if (stored := Manifest.load(folder / MANIFEST)).recipe == recipe_hash(stored.format):
            _log.info("The screener in %s was already fitted to these posts.", folder)
            return True
        if not overwrite:
            raise DiplolensError(
                f"{folder} was fitted to other posts or options. Give --overwrite to replace it."
            )
    elif folder.exists() and any(folder.iterdir()) and not (folder / _WORK).exists():
        raise DiplolensError(f"{folder} has other files in it. Choose a new or empty folder.")
    return False


def _train(
    examples: list[Example], codebook: Codebook, recipe: Recipe, work: Path, settings: Settings
) -> Manifest:
    with needing("train", "`fit`"):
        from diplolens.screener.training.screener import fit_screener
    return fit_screener(examples, codebook, recipe, work, settings)


def _install(manifest: Manifest, work: Path, folder: Path) -> None:
    """The manifest goes first and comes back last, so a half-replaced folder never loads."""
    (folder / MANIFEST).unlink(missing_ok=True)
    for stale in (AUTHORS, MODELS):
        shutil.rmtree(folder / stale, ignore_errors=True)
    for name in (ENCODER, NGRAMS, *([AUTHORS] if manifest.actors else [])):
        (work / name).replace(folder / name)
    manifest.save(folder / MANIFEST)
