"""`baseline`: from labelled files to a folder that `label --fitted` takes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from diplolens.backends.dispatch import Budget
from diplolens.baselines.manifest import MANIFEST
from diplolens.baselines.recipes import EncoderRecipe, PropaLTLRecipe
from diplolens.errors import DiplolensError, explained, needing
from diplolens.graph.team import attributor_for
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import codebook_for, listed
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import Fitted
from diplolens.screener.training.directory import TrainingDirectory
from diplolens.screener.training.examples import enough_examples, read_posts
from diplolens.screener.training.recipe import training_hash
from diplolens.settings import Settings

if TYPE_CHECKING:
    from diplolens.baselines.encoder import Trial
    from diplolens.baselines.helpers import Job
    from diplolens.baselines.propaltl import Study


def fit_encoder(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    recipe: EncoderRecipe | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> "list[Trial]":  # noqa: UP037 (for inspect.signature)
    """Fine-tune an encoder at each point of the grid, and keep the best. It resumes if stopped."""
    recipe = recipe or EncoderRecipe()
    layout = replace(layout or Layout(), context_columns=recipe.columns)
    with _training(labelled, Path(output), recipe, settings, layout, overwrite) as job:
        from diplolens.baselines.encoder import train

        return train(recipe, job)


def fit_propaltl(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    recipe: PropaLTLRecipe | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> "dict[str, Study]":  # noqa: UP037 (for inspect.signature)
    """Make PropaLTL's five runs and its checks, for each language. It resumes if stopped."""
    recipe = recipe or PropaLTLRecipe()
    with _training(labelled, Path(output), recipe, settings, layout, overwrite) as job:
        from diplolens.baselines.propaltl import train

        return train(recipe, job)


@contextmanager
def _training(
    labelled: str | Path | Sequence[str | Path],
    folder: Path,
    recipe: EncoderRecipe | PropaLTLRecipe,
    settings: Settings | None,
    layout: Layout | None,
    overwrite: bool,
) -> Iterator[Job]:
    settings = settings or Settings()
    with explained(), needing("train", "`baseline`"):
        from diplolens.baselines.helpers import Job, open_helpers

        codebook = codebook_for(listed(labelled), settings.codebook)
        attributor = attributor_for(settings, codebook, Fitted())
        posts = read_posts(listed(labelled), layout or Layout(), attributor)
        examples = enough_examples(posts, codebook)
        if (folder / MANIFEST).exists() and not overwrite:
            raise DiplolensError(f"{folder} has a baseline. Give --overwrite to replace it.")
        options = vars(recipe), str(settings.model)
        directory = TrainingDirectory(folder, MANIFEST, training_hash(options, examples, codebook))
        with writing(directory.answers) as database:
            log = Recorder(database)
            budget = Budget(settings.max_cost, log.spent())
            with open_helpers(settings, codebook, log, budget) as llm:
                yield Job(examples, codebook, directory, llm)
        directory.finish()
