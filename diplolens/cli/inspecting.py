"""The commands that look into a run."""

import sys
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli import options
from diplolens.cli.options import AsJson, CodebookFile, RunFile, takes
from diplolens.errors import DiplolensError
from diplolens.terminal import print_json

if TYPE_CHECKING:
    from diplolens.settings import Settings

app = typer.Typer()


@app.command()
@takes(options.settings)
def trace(
    run: RunFile,
    settings: Settings,
    id: Annotated[str | None, Argument(help="A post's id, to print its trace.")] = None,
    gold: Annotated[Path | None, Option(help="Labels to compare with, in the app.")] = None,
    coder: Annotated[str | None, Option(help="Your name, for the codes that you give.")] = None,
    as_json: Annotated[
        bool, Option("--json", help="Print JSON, a line for each post, with the model calls.")
    ] = False,
) -> None:
    """Open a run in the debugger, to see why, experiment and review. Or print a post's trace.

    The options about models serve the app's experiments. Into a pipe, every trace is printed.
    """
    if id is None and not as_json and sys.stdout.isatty() and sys.stdin.isatty():
        diplolens.debug(run, gold=gold, coder=coder, settings=settings)
        return
    from diplolens.cli import traces

    with diplolens.Run.open(run) as stored:
        found = stored.traces(id)
        if (first := next(found, None)) is None:
            raise DiplolensError(f"{run} has no post with the id {id}.")
        for each in chain([first], found):
            traces.show(each, as_json=as_json)


@app.command()
def similar(
    run: RunFile,
    id: Annotated[str, Argument(help="A post's id.")],
    limit: Annotated[int, Option(min=1, help="Posts to show.")] = 20,
    exact: Annotated[
        bool,
        Option("--exact", help="Embed every post, not a shortlist, and keep that in the run file."),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """List the posts of a run that are closest in meaning to one, in any language."""
    from diplolens.cli import traces

    settings = diplolens.Settings(progress=True)
    found = diplolens.similar(run, id, limit=limit, exact=exact, settings=settings)
    (print_json if as_json else traces.show_similar)(found)


@app.command()
def diff(
    first: RunFile,
    second: RunFile,
    limit: Annotated[
        int | None, Option(min=0, help="Posts to show. By default 20, or with --json all.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which labels differ between two runs, and which signals did it."""
    from diplolens.cli import traces

    found = diplolens.diff(first, second, limit=20 if limit is None and not as_json else limit)
    traces.show_diff(found, as_json=as_json)


@app.command()
def graph(
    codebook: CodebookFile = None,
    mermaid: Annotated[bool, Option("--mermaid", help="Print a Mermaid flowchart.")] = False,
) -> None:
    """Draw the graph of agents."""
    print(diplolens.draw_graph(codebook or diplolens.Settings().codebook, mermaid=mermaid))
