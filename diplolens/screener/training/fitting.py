"""`fit`: from labelled files to a fitted folder."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from diplolens.backends.dispatch import Budget
from diplolens.errors import DiplolensError, explained, needing
from diplolens.graph.models import open_models
from diplolens.graph.team import attributor_for
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import codebook_for, listed
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import MANIFEST, PARTS, Fitted, Manifest, calibration_file
from diplolens.screener.training.directory import TrainingDirectory
from diplolens.screener.training.examples import enough_examples, read_posts, split
from diplolens.screener.training.origins import Origin, joined, real
from diplolens.screener.training.recipe import Recipe
from diplolens.settings import Settings

_log = logging.getLogger(__name__)


def fit(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    settings: Settings | None = None,
    layout: Layout | None = None,
    recipe: Recipe | None = None,
    llm_posts: int = 300,
    model_labelled: Sequence[str | Path] = (),
    invented: Sequence[str | Path] = (),
    run: str | Path | None = None,
    overwrite: bool = False,
) -> Path:
    """Train the screener and, if an effort above `fast` is set, weigh the LLM's signals.

    Calling it again goes on from where it stopped. `run` keeps the LLM's answers for good.
    `model_labelled` and `invented` files add posts and missing labels, but do not move the line.
    """
    settings, recipe, folder = settings or Settings(), recipe or Recipe(), Path(output)
    if "effort" not in settings.model_fields_set:
        settings = settings.model_copy(update={"effort": "fast"})
    with explained(), needing("train", "`fit`"):
        codebook = codebook_for(listed(labelled), settings.codebook)
        attributor = attributor_for(settings, codebook, Fitted())
        posts = read_posts(listed(labelled), layout or Layout(), attributor)
        for files, origin in ((model_labelled, Origin.MODEL), (invented, Origin.INVENTED)):
            more = read_posts(listed(files), layout or Layout(), attributor)
            posts = joined(posts, more, origin, codebook)
        examples = enough_examples(posts, codebook)
        done = _already_fitted(folder, partial(recipe.hash, posts, codebook), overwrite)
        directory = TrainingDirectory(folder, MANIFEST, recipe.hash(posts, codebook))
        # The models are opened first, so that a wrong name fails before the training.
        with ExitStack() as stack:
            log = Recorder(stack.enter_context(writing(Path(run) if run else directory.answers)))
            budget = Budget(settings.max_cost, log.spent())
            models = stack.enter_context(open_models(settings, codebook, log, budget))
            if not done:
                from diplolens.screener.training.screener import fit_screener

                manifest = fit_screener(posts, codebook, recipe, directory.work, settings)
                directory.install(manifest, PARTS)
            train, held_out = split(examples, recipe.seed)
            for model in dict.fromkeys(models.values()):
                from diplolens.calibration.fitting import Calibrator

                calibrator = Calibrator(model, codebook, Fitted(folder), settings, real(held_out))
                found = calibrator.fit(real(train), llm_posts)
                found.save(calibration_file(folder, found.model))
        directory.finish()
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
    return False
