"""The `discover` command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli import options
from diplolens.cli.options import PARTIAL, takes
from diplolens.terminal import escape_controls, say

if TYPE_CHECKING:
    from diplolens.discovery.discovering import Discovery
    from diplolens.posts.readers.record import Layout
    from diplolens.settings import Settings

app = typer.Typer()


@app.command()
@takes(options.settings, options.layout)
def discover(
    inputs: Annotated[list[Path], Argument(help="Posts or documents, as for `label`, or a run.")],
    settings: Settings,
    layout: Layout,
    output: Annotated[Path, Option("--output", "-o", help="The draft codebook, in YAML.")],
    members: Annotated[
        Path | None, Option(help="Also write each post's new narratives here, as JSONL.")
    ] = None,
    count: Annotated[
        int | None,
        Option(help="The most narratives, for all actors together. By default, up to 15 each."),
    ] = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace files that are not as `discover` wrote them.")
    ] = False,
) -> None:
    """Draft a codebook of the claims that recur in each actor's posts.

    The LLM words them. With --effort fast, they are named by key phrases.
    Exits with 3 if a request to the LLM failed. Run the same command again to resume.
    """
    found = diplolens.discover(
        inputs,
        output,
        members=members,
        count=count,
        settings=settings,
        layout=layout,
        overwrite=overwrite,
    )
    _show(found)
    raise typer.Exit(PARTIAL if found.errors else 0)


def _show(found: Discovery) -> None:
    from diplolens.cli.runs import show_usage

    width = max(len(narrative.id) for narrative in found.narratives)
    for narrative in found.narratives:
        covered = f" (covered by {narrative.covered_by})" if narrative.covered_by else ""
        line = f"{narrative.id:{width}} {narrative.size:7,}  {narrative.name}{covered}"
        print(escape_controls(line))
    unread = f" {found.unread:,} could not be read." if found.unread else ""
    say(f"{found.members:,} of {found.rows:,} rows are in at least one narrative.{unread}")
    if found.usage:
        show_usage(found.usage)
    for cause, requests in found.errors.items():
        say(f"Requests that failed ({requests:,}): {cause}.")
    if found.errors:
        say("Some narratives are not worded or not checked. Run the command again to finish them.")
    say(f"Edit {found.codebook}, then run: diplolens label POSTS --codebook {found.codebook}")
