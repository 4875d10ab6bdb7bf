"""`baseline`: from labelled files to a folder that `label --fitted` takes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from diplolens.baselines.recipes import EncoderRecipe, PropaLTLRecipe
from diplolens.errors import explained, needing
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.sources import codebook_for, listed
from diplolens.screener.training.examples import enough_examples
from diplolens.settings import Settings

if TYPE_CHECKING:
    from diplolens.baselines.encoder import Trial
    from diplolens.baselines.propaltl import Study


def fit_encoder(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    recipe: EncoderRecipe | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> "list[Trial]":
    """Fine-tune an encoder at each point of the grid, and keep the best. It resumes if stopped."""
    recipe, settings = recipe or EncoderRecipe(), settings or Settings()
    with explained(), needing("train", "`baseline`"):
        codebook = codebook_for(listed(labelled), settings.codebook)
        layout = replace(layout or Layout(), context_columns=recipe.columns)
        examples = enough_examples(listed(labelled), codebook, layout)
        from diplolens.baselines.encoder import train

        return train(examples, Path(output), recipe, codebook, settings, overwrite)


def fit_propaltl(
    labelled: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    recipe: PropaLTLRecipe | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> "dict[str, Study]":
    """Make PropaLTL's five runs and its checks, for each language. It resumes if stopped."""
    recipe, settings = recipe or PropaLTLRecipe(), settings or Settings()
    with explained(), needing("train", "`baseline`"):
        codebook = codebook_for(listed(labelled), settings.codebook)
        examples = enough_examples(listed(labelled), codebook, layout or Layout())
        from diplolens.baselines.propaltl import train

        return train(examples, Path(output), recipe, codebook, settings, overwrite)
