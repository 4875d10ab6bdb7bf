"""The commands that show what a run found."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli.options import AsJson, Overwrite, RunFile
from diplolens.terminal import escape_controls, print_json, say

if TYPE_CHECKING:
    from diplolens.report.contrasts import Contrast, Difference

app = typer.Typer()
DayFirst = Annotated[
    bool | None,
    Option("--day-first/--month-first", help="How to read 03/04/2021, if that is unclear."),
]


@app.command()
def report(
    run: RunFile,
    output: Annotated[
        Path | None, Option("--output", "-o", help="By default, the run's name, ending in .html.")
    ] = None,
    day_first: DayFirst = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a run's findings as one HTML file that works offline."""
    path = diplolens.write_report(run, output, day_first=day_first, overwrite=overwrite)
    say(f"Report: {path}. It has the posts' texts in it, and your columns of groups and counts.")


@app.command()
def figure(
    run: RunFile,
    name: Annotated[
        Literal["techniques", "narratives", "contrast", "time", "actors", "accounts", "together"],
        Argument(help="The figure."),
    ],
    output: Annotated[Path, Option("--output", "-o", help="Ending in .svg, .png or .csv.")],
    view: Annotated[
        str | None,
        Option(help="The report's address, or its end, such as 'actor=Russia&label=doubt'."),
    ] = None,
    day_first: DayFirst = None,
    overwrite: Overwrite = False,
) -> None:
    """Write one of the report's figures, with its title, filter and note, or its table."""
    diplolens.write_figure(
        run, name, output, view=view or "", day_first=day_first, overwrite=overwrite
    )
    say(f"Figure: {output}.")


@app.command()
def contrast(
    run: RunFile,
    by: Annotated[
        str | None, Option(help="actor, account, language, or any column of the input.")
    ] = None,
    split: Annotated[
        str | None, Option(help="A date such as 2022-02-24. That day counts as after.")
    ] = None,
    against: Annotated[
        str | None, Option(help="The group to compare each with. By default, all the others.")
    ] = None,
    weight: Annotated[str | None, Option(help="A column of numbers, such as reposts.")] = None,
    actor: Annotated[str | None, Option(help="Count only this actor's posts.")] = None,
    reposts: Annotated[bool, Option(help="Count reposts, or leave them out.")] = True,
    whole_population: Annotated[
        bool,
        Option("--whole-population", help="The accounts are no sample, so do not cluster by them."),
    ] = False,
    day_first: DayFirst = None,
    as_json: AsJson = False,
) -> None:
    """Compare the labels' shares between groups, or before and after a date, with intervals."""
    found = diplolens.contrast(
        run,
        by=by,
        split=split,
        against=against,
        weight=weight,
        actor=actor,
        reposts=reposts,
        whole_population=whole_population,
        day_first=day_first,
    )
    (print_json if as_json else _show_contrast)(found)


def _show_contrast(found: Contrast) -> None:
    from diplolens.cli.scores import plain_table
    from diplolens.cli.traces import console

    out = console()
    out.print(escape_controls(f"{found.title}. {found.scope}\n"))
    for sides, rows in groupby(found.differences, _sides):
        table = plain_table("Label", "Shares", "Points (95%)", "Adj. p")
        table.columns[0].overflow = "fold"
        for column in table.columns[1:]:
            column.no_wrap = True
        for d in rows:
            table.add_row(
                d.label,
                f"{d.share:.1%} / {d.against_share:.1%}",
                f"{100 * d.difference:+.1f} ({100 * d.low:+.1f} to {100 * d.high:+.1f})",
                ("<.001" if d.p_adjusted < 0.001 else f"{d.p_adjusted:.3f}") + " *" * d.clear,
            )
        out.print(escape_controls(sides), table)
    out.print(escape_controls(f"* Clear. {found.note}"))


def _sides(d: Difference) -> str:
    """A heading. A narrative gets its own, as it is compared among fewer posts."""
    sizes = f"{d.group} (n = {d.posts:,}) against {d.against} (n = {d.against_posts:,})"
    return sizes + ", corrected" * d.corrected


@app.command()
def copies(run: RunFile, day_first: DayFirst = None, as_json: AsJson = False) -> None:
    """List messages that several accounts posted in nearly the same words: who, when, who first."""
    found = diplolens.find_copies(run, day_first=day_first)
    if as_json:
        print_json(found)
        return
    for message in found:
        first = (
            f"First: {message.first}" if message.first else "The times do not show who was first"
        )
        lines = [f"{message.accounts:,} accounts. {first}.", " ".join(message.text.split())]
        lines += [f"  {p.time or 'no date':19}  {p.account}  {p.id}" for p in message.posts]
        print(escape_controls("\n".join(lines)), end="\n\n")
    say(f"Messages that several accounts posted, apart from reposts: {len(found):,}.")
