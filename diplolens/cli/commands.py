"""The commands. Data goes to standard output, and everything else to standard error."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli import baseline, codebook, discovery, findings, inspecting, options, review
from diplolens.cli.options import (
    ERROR,
    PARTIAL,
    AsJson,
    CodebookFile,
    Format,
    Inputs,
    Overwrite,
    RunFile,
    takes,
)
from diplolens.terminal import escape_controls, say

if TYPE_CHECKING:
    from diplolens.posts.readers.record import Layout
    from diplolens.settings import Settings

# A traceback with locals could show an API key.
app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
Destination = Annotated[Path | None, Option("--output", "-o", help="By default, standard output.")]


def _version(wanted: bool) -> None:
    if wanted:
        print(f"diplolens {diplolens.__version__}")
        raise typer.Exit


@app.callback()
def _main(
    version: Annotated[
        bool, Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Find propaganda techniques and strategic narratives in posts by diplomats and governments."""


@app.command()
@takes(options.settings, options.layout)
def label(
    inputs: Inputs,
    settings: Settings,
    layout: Layout,
    output: Destination = None,
    run: Annotated[
        Path | None,
        Option(help="The run file. By default, the output's or input's name, ending in .run."),
    ] = None,
    format: Format = None,
    overwrite: Overwrite = False,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only estimate requests, tokens, money and time.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Do not ask before a run that may cost over $5.")
    ] = False,
) -> None:
    """Label files of posts. Run the same command again to resume.

    Exits with 0 if every row was labelled, 3 if some failed or were skipped, and 1 on an error.
    """
    from diplolens.cli import runs

    if dry_run:
        runs.show_estimate(diplolens.estimate(inputs, settings=settings, layout=layout))
        return
    output = None if str(output) == "-" else output
    runs.check_printable(output, format)
    if not yes:
        runs.confirm_cost(inputs, output, run, settings, layout)
    summary = diplolens.label(
        inputs,
        output,
        run=run,
        settings=settings,
        layout=layout,
        format=format,
        overwrite=overwrite,
    )
    if output is None and summary.run:
        runs.print_results(summary.run, format)
    runs.show_summary(summary, output)
    raise typer.Exit(0 if summary.complete else PARTIAL)


@app.command()
@takes(options.settings)
def explain(
    text: Annotated[str, Argument(help="The post.")],
    settings: Settings,
    account: Annotated[str | None, Option(help="The author's handle.")] = None,
    as_json: AsJson = False,
) -> None:
    """Label one text, and show each agent's signals."""
    from diplolens.cli import traces

    trace = diplolens.explain(text, actor=settings.actor, account=account, settings=settings)
    traces.show(trace, as_json=as_json)
    raise typer.Exit(0 if trace.result["status"] == "ok" else ERROR)


@app.command()
def export(
    run: RunFile,
    output: Destination = None,
    format: Format = None,
    overwrite: Overwrite = False,
    passages: Annotated[
        bool, Option("--passages", help="A row for each passage of a document.")
    ] = False,
) -> None:
    """Write a run's labels again, in any format."""
    from diplolens.cli import runs

    if output is None or str(output) == "-":
        runs.print_results(run, format, passages=passages)
    else:
        diplolens.export(run, output, format=format, overwrite=overwrite, passages=passages)


@app.command()
def evaluate(
    labels: Annotated[Path, Argument(help="What `label` wrote, a run, or any labelled file.")],
    gold: Annotated[
        Path | None, Option(help="The labels to score against. By default, the run's reviews.")
    ] = None,
    codebook: CodebookFile = None,
    as_json: AsJson = False,
) -> None:
    """Score labels against gold labels, with the shared task's metrics."""
    from diplolens.cli import scores

    codebook = codebook or diplolens.Settings().codebook
    scores.show(diplolens.evaluate(labels, gold, codebook=codebook), as_json=as_json)


@app.command()
def compare(
    gold: Annotated[Path, Argument(help="Posts with their text and their gold labels.")],
    systems: Annotated[
        list[str],
        Argument(
            help="Each is a run, a file of labels, or settings such as system=one-call,model=NAME."
        ),
    ],
    codebook: CodebookFile = None,
    work: Annotated[Path, Option(help="The folder for the runs that it makes.")] = Path("compared"),
    as_json: AsJson = False,
) -> None:
    """Score several systems on one gold file, with paired intervals, time and cost."""
    from diplolens.cli import scores

    entries = {entry: options.system(entry, codebook) for entry in systems}
    codebook = codebook or diplolens.Settings().codebook
    scores.show_standings(diplolens.compare(gold, entries, work=work, codebook=codebook), as_json)


@app.command()
@takes(options.settings, options.layout)
def fit(
    labelled: Inputs,
    settings: Settings,
    layout: Layout,
    output: Annotated[Path, Option("--output", "-o", help="The fitted folder.")],
    full: Annotated[
        bool,
        Option("--full", help="Train anew, without the shipped weights. For thousands of posts."),
    ] = False,
    encoder: Annotated[
        str | None,
        Option(help="A BERT or XLM-R encoder on the hub. By default, multilingual MiniLM."),
    ] = None,
    second_encoder: Annotated[
        str | None, Option(help="A larger encoder, to read the close calls at `balanced`.")
    ] = None,
    model_labelled: Annotated[
        list[Path] | None, Option(help="A file that a model labelled. Your own labels outrank it.")
    ] = None,
    invented: Annotated[
        list[Path] | None, Option(help="A file of invented posts, which is only trained on.")
    ] = None,
    epochs: Annotated[
        int | None, Option(min=1, help="Passes over the posts. By default, 3.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, help="In full training, decides the held-out posts and the order.")
    ] = 0,
    llm_posts: Annotated[int, Option(min=1, help="Held-out posts to ask the LLM about.")] = 300,
    run: Annotated[
        Path | None, Option(help="A run file in which to keep the LLM's answers.")
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace a folder fitted to other posts.")
    ] = False,
) -> None:
    """Learn from labelled files or from a run's reviews, for `label --fitted`.

    It adds to the shipped weights in seconds, and prints held-out scores before and after.
    --full trains anew, and so do --encoder, --second-encoder, --epochs, --model-labelled and
    --invented. So does --effort balanced or thorough, which also learns how far to trust the LLM.
    Run full training again to resume.
    """
    from diplolens.cli import scores

    default = diplolens.Recipe()
    recipe = diplolens.Recipe(
        encoder or default.encoder, epochs or default.epochs, seed, second_encoder
    )
    asks_llm = "effort" in settings.model_fields_set and settings.effort != "fast"
    anew = full or encoder or second_encoder or epochs or model_labelled or invented or asks_llm
    diplolens.fit(
        labelled,
        output,
        settings=settings,
        layout=layout,
        recipe=recipe if anew else None,
        llm_posts=llm_posts,
        model_labelled=model_labelled or (),
        invented=invented or (),
        run=run,
        overwrite=overwrite,
    )
    scores.show_fit(diplolens.fit_scores(output))
    say(f"Fitted. Use it with: diplolens label POSTS --fitted {output}")


@app.command()
@takes(options.settings)
def doctor(settings: Settings) -> None:
    """Check that the models work, what they support, and whether the GPU is in use."""
    findings = diplolens.diagnose(settings)
    for subject, detail, ok in findings:
        print(escape_controls(f"{'ok  ' if ok else 'FAIL'} {subject:13} {detail}"))
    raise typer.Exit(0 if all(finding.ok for finding in findings) else ERROR)


app.add_typer(discovery.app)
app.add_typer(inspecting.app)
app.add_typer(review.app, name="review")
app.add_typer(findings.app)
app.add_typer(codebook.app, name="codebook")
app.add_typer(baseline.app, name="baseline")
