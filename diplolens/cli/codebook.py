"""The `codebook` commands."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import diplolens
from diplolens.cli.options import AsJson
from diplolens.terminal import escape_controls, print_json, say

app = typer.Typer(no_args_is_help=True, help="Start, check and show codebooks.")


@app.command()
def new(
    file: Annotated[Path, Argument(help="The YAML file to write.")],
    built_in: Annotated[
        bool, Option("--built-in", help="Copy the built-in codebook, not the short template.")
    ] = False,
) -> None:
    """Start a codebook."""
    diplolens.new_codebook(file, built_in=built_in)
    say(f"Wrote {file}. Edit it, then run: diplolens codebook check {file}")


@app.command()
def check(
    file: Annotated[Path, Argument(help="A codebook.")],
    fitted: Annotated[
        Path | None, Option(help="The folder that it will be used with.", envvar="DIPLOLENS_FITTED")
    ] = None,
) -> None:
    """Find mistakes in a codebook, and say which of its labels have trained signals."""
    from diplolens.codebook.starting import advice
    from diplolens.screener.fitted import Fitted

    codebook = diplolens.Codebook.load(file)
    screened = Fitted(fitted).screened(codebook)
    counts = (f"{len(getattr(codebook, s))} {s}" for s in ("actors", "techniques", "narratives"))
    lines = [f"{file} is valid: {', '.join(counts)}.", *advice(codebook)]
    if untrained := [label.id for label in codebook.labels if label.id not in screened]:
        lines.append(f"New labels, judged from their descriptions: {', '.join(untrained)}.")
    else:
        lines.append("Every label has trained signals.")
    print(escape_controls("\n".join(lines)))


@app.command()
def show(
    file: Annotated[Path | None, Argument(help="By default, the built-in codebook.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each label with its id and its questions."""
    codebook = diplolens.Codebook.load(file)
    if as_json:
        print_json(codebook.model_dump(mode="json"))
        return
    lines = [f"{codebook.name}, version {codebook.version}"]
    lines += [f"Actor {a.id}: {', '.join((a.name, *a.aliases))}" for a in codebook.actors]
    kinds = [(technique, "technique") for technique in codebook.techniques]
    narratives = [(n, f"narrative of {n.actor or 'anyone'}") for n in codebook.narratives]
    for label, kind in (*kinds, *narratives):
        lines += ["", f"{label.id} ({kind}): {label.name}", f"  {label.description}"]
        lines += [f"  Asks: {question}" for question in label.checklist]
        lines += [f"  Example: {example}" for example in label.examples]
    print(escape_controls("\n".join(lines)))
