"""The `review` commands."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli.options import AsJson, RunFile
from diplolens.terminal import print_json, say

app = typer.Typer(no_args_is_help=True, help="Have people code a sample, and see how they agree.")
Coder = Annotated[str, Option(help="The name of the person who coded.")]


@app.command()
def sheet(
    run: RunFile,
    output: Annotated[
        Path, Option("--output", "-o", help="Ending in .xlsx, .csv or, for Label Studio, .json.")
    ],
    size: Annotated[int, Option(min=1, help="Posts to draw.")] = 200,
    seed: Annotated[int, Option(min=0, help="The same seed draws the same posts.")] = 0,
    oversample: Annotated[
        list[str] | None,
        Option(help="Draw more posts that may have this label, or any `rare` one. Repeatable."),
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an existing file.")] = False,
) -> None:
    """Draw a random sample for people to code, without the model's labels."""
    drawn = diplolens.review_sheet(
        run, output, size=size, seed=seed, oversample=oversample or (), overwrite=overwrite
    )
    beside = f", and {drawn.beside} to go with it" if drawn.beside else ""
    every = ", which is all that the run has" * (drawn.posts < size)
    say(f"Wrote {drawn.path}{beside}: {drawn.posts:,} posts{every}.")
    if oversample:
        say(f"Oversampled: {', '.join(drawn.oversampled) or 'nothing, as no label is rare'}.")
    say(f"Give each coder a copy. Then: diplolens review import {run} FILE --coder NAME")


@app.command("import")
def import_(
    run: RunFile,
    file: Annotated[Path, Argument(help="A filled-in sheet, or Label Studio's JSON export.")],
    coder: Coder,
    blanks: Annotated[
        Literal["auto", "no", "uncoded"],
        Option(help="What an empty cell means. With auto, no only in a column of 1s without a 0."),
    ] = "auto",
    annotator: Annotated[
        str | None, Option(help="Whose work to take, if a Label Studio export has several.")
    ] = None,
    tab: Annotated[str | None, Option("--sheet", help="The workbook's sheet to read.")] = None,
    encoding: Annotated[str | None, Option(help="A CSV file's, if it is misread.")] = None,
) -> None:
    """Store one coder's codes. If any cell cannot be read, nothing is stored."""
    layout = diplolens.Layout(sheet=tab, encoding=encoding)
    done = diplolens.review_import(
        run, file, coder=coder, blanks=blanks, annotator=annotator, layout=layout
    )
    say(f"Stored the codes of {done.coder} for {done.posts:,} posts.")
    notes = {
        "Rows that were not coded": done.uncoded_rows,
        "Labels that were not coded": ", ".join(done.uncoded_labels),
        "Empty cells that were read as no": done.empty_as_no,
        "Cells that were read as not coded": done.empty_as_uncoded,
        f"Earlier codes of {done.coder} that have changed": done.changed,
    }
    for note, value in notes.items():
        if value:
            say(f"{note}: {value}.")
    if done.empty_as_no and done.uncoded_labels:
        say("If the empty columns mean no too, import the file again with --blanks no.")
    if done.in_sample < done.posts:
        say(
            f"Only {done.in_sample:,} of these posts correct the shares. The others are not from a "
            "current sheet of this run, or too many rows above them, as drawn, are not coded."
        )


@app.command()
def agreement(
    run: RunFile,
    limit: Annotated[int, Option(min=0, help="Disagreements to show. JSON has all.")] = 20,
    as_json: AsJson = False,
) -> None:
    """Show alpha and kappa for each label, between coders and against the model."""
    found = diplolens.review_agreement(run)
    if as_json:
        print_json(found)
        return
    from diplolens.cli import scores

    scores.show_agreement(found, limit)


@app.command()
def remove(run: RunFile, coder: Coder) -> None:
    """Delete one coder's codes, such as those imported under a wrong name."""
    say(f"Deleted the codes of {coder} for {diplolens.review_remove(run, coder=coder):,} posts.")
