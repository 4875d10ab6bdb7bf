"""The `baseline` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import diplolens
from diplolens.baselines.recipes import EncoderRecipe, PropaLTLRecipe, Variant
from diplolens.cli import options
from diplolens.cli.options import Inputs, takes
from diplolens.terminal import say

if TYPE_CHECKING:
    from diplolens.posts.readers.record import Layout
    from diplolens.settings import Settings

app = typer.Typer(
    no_args_is_help=True, help="Train the shared task's fine-tuned systems, for `label --fitted`."
)
Folder = Annotated[Path, Option("--output", "-o", help="The folder to write.")]
Replace = Annotated[bool, Option("--overwrite", help="Replace a baseline in that folder.")]
Epochs = Annotated[int, Option(min=1, help="Passes over the posts.")]
Tokens = Annotated[int, Option(min=8, help="The most tokens of a post that are read.")]


@app.command()
@takes(options.settings, options.layout)
def encoder(
    labelled: Inputs,
    settings: Settings,
    layout: Layout,
    output: Folder,
    encoder: Annotated[str, Option(help="Any encoder on the hub.")] = EncoderRecipe.encoder,
    epochs: Epochs = EncoderRecipe.epochs,
    batch_size: Annotated[
        list[int] | None, Option(min=1, help="One to try. By default, 16 and 32.")
    ] = None,
    decay: Annotated[
        list[float] | None, Option(min=0, help="A weight decay to try. By default, 0.01 and 0.1.")
    ] = None,
    rate: Annotated[
        list[float] | None, Option(min=0, help="A rate to try. By default, 1e-5, 3e-5 and 5e-5.")
    ] = None,
    tokens: Tokens = EncoderRecipe.tokens,
    paraphrases: Annotated[
        int, Option(min=0, help="Have the LLM reword this many posts with rare labels.")
    ] = 0,
    context_column: Annotated[
        list[str] | None, Option(help="A column of yours to read beside the text.")
    ] = None,
    features: Annotated[
        bool, Option("--features", help="Join n-gram and style features to the encoder's.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Decides the held-out posts and their order.")] = 0,
    overwrite: Replace = False,
) -> None:
    """Fine-tune an encoder, with a grid search. Run the same command again to resume."""
    from diplolens.cli import scores

    recipe = EncoderRecipe(
        encoder,
        epochs,
        tuple(batch_size or EncoderRecipe.batch_sizes),
        tuple(decay or EncoderRecipe.decays),
        tuple(rate or EncoderRecipe.rates),
        tokens,
        paraphrases,
        tuple(context_column or ()),
        features,
        seed,
    )
    scores.show_trials(
        diplolens.fit_encoder(
            labelled, output, recipe=recipe, settings=settings, layout=layout, overwrite=overwrite
        )
    )
    say(f"The best is kept. Use it with: diplolens label POSTS --fitted {output}")


@app.command()
@takes(options.settings, options.layout)
def propaltl(
    labelled: Inputs,
    settings: Settings,
    layout: Layout,
    output: Folder,
    encoder: Annotated[
        list[str] | None,
        Option(help="NAME, en=NAME or es=NAME. By default, BERTweet and RoBERTuito."),
    ] = None,
    emotion: Annotated[
        list[str] | None,
        Option(
            help="A classifier on the hub, or llm, in the same form. By default, pysentimiento's."
        ),
    ] = None,
    translator: Annotated[
        list[str] | None,
        Option(help="A model on the hub, or llm, by the language it writes. By default, OPUS-MT."),
    ] = None,
    translations: Annotated[
        int | None, Option(min=0, help="The most posts to translate each way. By default, all.")
    ] = None,
    epochs: Epochs = PropaLTLRecipe.epochs,
    batch_size: Annotated[int, Option(min=1, help="Posts a step.")] = PropaLTLRecipe.batch_size,
    rate: Annotated[float, Option(min=0, help="The learning rate.")] = PropaLTLRecipe.rate,
    tokens: Tokens = PropaLTLRecipe.tokens,
    seeds: Annotated[int, Option(min=1, help="To average each run over.")] = PropaLTLRecipe.seeds,
    keep: Annotated[Variant, Option(help="The run whose model is saved.")] = PropaLTLRecipe.keep,
    overwrite: Replace = False,
) -> None:
    """Make PropaLTL's five runs, its curve and its check of the translations. It resumes too."""
    from diplolens.cli import scores

    chosen = asdict(PropaLTLRecipe())
    for field, given in (("encoders", encoder), ("emotions", emotion), ("translators", translator)):
        for language, _, name in (value.rpartition("=") for value in given or ()):
            if language and language not in chosen[field]:
                raise typer.BadParameter(f"{language} is neither en nor es.")
            chosen[field] |= dict.fromkeys([language] if language else chosen[field], name)
    models = chosen["encoders"], chosen["emotions"], chosen["translators"]
    recipe = PropaLTLRecipe(*models, translations, epochs, batch_size, rate, tokens, seeds, keep)
    scores.show_studies(
        diplolens.fit_propaltl(
            labelled, output, recipe=recipe, settings=settings, layout=layout, overwrite=overwrite
        )
    )
    say(f"The {keep} run is kept. Use it with: diplolens label POSTS --fitted {output}")
