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
from diplolens.runs.store.database import is_run, writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import MANIFEST, PARTS, Fitted, Manifest, calibration_file
from diplolens.screener.heads import Score
from diplolens.screener.training.coded_posts import read_coded
from diplolens.screener.training.directory import TrainingDirectory
from diplolens.screener.training.examples import check_enough, enough_examples, read_posts, split
from diplolens.screener.training.origins import Origin, joined, real
from diplolens.screener.training.quick import LARGE, QuickFit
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
    """Learn from labelled files and runs. Returns the folder, for `Settings(fitted=...)`.

    By default it adds to the shipped weights, in seconds. It trains anew, with torch, if given a
    `recipe`, `model_labelled` or `invented` files, or an effort above `fast`, at which it also
    weighs the LLM's signals. Calling it again then goes on from where it stopped.
    `run` keeps the LLM's answers for good.
    """
    settings, folder = settings or Settings(), Path(output)
    if "effort" not in settings.model_fields_set:
        settings = settings.model_copy(update={"effort": "fast"})
    if not (recipe or model_labelled or invented or settings.effort != "fast"):
        with explained():
            _fit_quickly(listed(labelled), folder, settings, layout or Layout(), overwrite)
        return folder
    recipe = recipe or Recipe()
    with explained(), needing("train", "Full training"):
        codebook = codebook_for(listed(labelled), settings.codebook)
        attributor = attributor_for(settings, codebook, Fitted())
        posts = read_posts(listed(labelled), layout or Layout(), attributor)
        for files, origin in ((model_labelled, Origin.MODEL), (invented, Origin.INVENTED)):
            more = read_posts(listed(files), layout or Layout(), attributor)
            posts = joined(posts, more, origin, codebook)
        examples = enough_examples(posts, codebook)
        if len(examples) < LARGE and Fitted().encoded(codebook):
            _log.warning(
                "Full training forgets the shipped weights, and %d posts are few. To build on "
                "those weights, give `fit` no option of full training.",
                len(examples),
            )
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


def fit_scores(folder: str | Path) -> dict[str, Score]:
    """Each label's held-out scores, before and after a quick fit. Full training has none."""
    heads = Fitted(Path(folder)).manifest.heads
    return heads.scores if heads else {}


def _fit_quickly(
    sources: Sequence[Path], folder: Path, settings: Settings, layout: Layout, overwrite: bool
) -> None:
    codebook, shipped = codebook_for(sources, settings.codebook), Fitted()
    attributor = attributor_for(settings, codebook, shipped)
    posts = read_coded(sources, layout, attributor, shipped.encoded(codebook))
    quick = QuickFit(posts, codebook, shipped, settings)
    if not any(map(is_run, sources)):
        check_enough(sum(bool(post.codes) for post in posts))
    if not _already_fitted(folder, lambda _: quick.hash, overwrite):
        directory = TrainingDirectory(folder, MANIFEST, quick.hash)
        directory.install(quick.write(directory.work), PARTS)
        directory.finish()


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
