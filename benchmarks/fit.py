"""The quick `fit` beside SetFit on CARDS, on UNLP 2025, and on the built-in labels. It resumes."""

import sys
from argparse import Namespace
from pathlib import Path
from statistics import fmean

import diplolens
from benchmarks.common import DIPLOLENS, headlines, parser, read, row, shuffled, timed, write
from diplolens import Run, Settings

CARDS = Path(__file__).with_name("cards.yaml")
UNLP = Path(__file__).parents[1] / "examples" / "unlp2025.yaml"


def fitted_labels(train: Path, test: Path, codebook: Path | None) -> tuple[Path, float]:
    """The run of the test posts at `fast`, and the CPU seconds of the whole `fit` command."""
    folder, book = train.with_suffix(""), ["--codebook", codebook] * bool(codebook)
    timing = timed([*DIPLOLENS, "fit", train, "-o", folder, "--overwrite", *book])
    settings = Settings(effort="fast", codebook=codebook, fitted=folder)
    run = diplolens.label(test, run=test.with_suffix(".run"), settings=settings).run
    return run, timing.cpu_seconds


def scores(labels: Path, gold: Path, codebook: Path) -> tuple[str, str]:
    """Macro-F1 and mean AUC over the codebook's labels."""
    found = diplolens.evaluate(labels, gold, codebook=codebook).labels
    own = [found[label.id] for label in diplolens.Codebook.load(codebook).labels]
    return f"{fmean(x.f1 for x in own):.3f}", f"{fmean(x.auc or 0.5 for x in own):.3f}"


def _split(given: Namespace, name: str, size: int) -> tuple[Path, Path]:
    """That many training posts, and the dev posts."""
    train, dev = (read(given.data / f"other-codebook/{name}-{x}.jsonl") for x in ("train", "dev"))
    return (
        write(given.work / f"{name}-{size}.jsonl", shuffled(train)[:size]),
        write(given.work / f"{name}-dev.jsonl", dev),
    )


def cards(given: Namespace) -> None:
    row("CARDS posts", "System", "Macro-F1", "Mean AUC", "CPU seconds")
    for size in given.sizes:
        train, dev = _split(given, "cards", size)
        run, seconds = fitted_labels(train, dev, CARDS)
        row(size, "fit", *scores(run, dev, CARDS), f"{seconds:.0f}")
        theirs = given.work / f"setfit-{size}-{given.steps}.jsonl"
        if not (took := theirs.with_suffix(".seconds")).exists():
            timed([sys.executable, "-m", "benchmarks.setfit_peer", train, dev, theirs, given.steps])
        row(size, "SetFit", *scores(theirs, dev, CARDS), f"{float(took.read_text()):.0f}")


def unlp(given: Namespace) -> None:
    train, dev = _split(given, "unlp", given.unlp_posts)
    run, seconds = fitted_labels(train, dev, UNLP)
    held_out = diplolens.fit_scores(train.with_suffix("")).values()
    sides = zip(*((own.before.f1, own.after.f1) for own in held_out), strict=True)
    row("UNLP posts", "Held out, before", "After", "Dev macro-F1", "Dev mean AUC", "CPU seconds")
    means = (f"{fmean(side):.3f}" for side in sides)
    row(given.unlp_posts, *means, *scores(run, dev, UNLP), f"{seconds:.0f}")


def built_in(given: Namespace) -> None:
    """Fit to 148 later posts, and label the others with the shipped weights and with the result."""
    posts = shuffled(read(given.data / "model-labelled" / "later-dev.jsonl"))
    train = write(given.work / "later-148.jsonl", posts[:148])
    rest = write(given.work / "later-rest.jsonl", posts[148:])
    shipped = diplolens.label(
        rest, run=given.work / "shipped.run", settings=Settings(effort="fast")
    )
    for name, run in (("shipped", shipped.run), ("fit", fitted_labels(train, rest, None)[0])):
        with Run.open(run) as stored:
            rows = list(stored.results())
        figures = (f"{task} {own.shown()}" for task, own in headlines(rows, posts[148:]).items())
        row(name, f"{sum(bool(r.get('propaganda')) for r in rows)} are propaganda", *figures)


def main() -> None:
    parts = {part.__name__: part for part in (cards, unlp, built_in)}
    options = parser(__doc__)
    options.add_argument("--parts", nargs="+", choices=parts, default=[*parts])
    options.add_argument("--sizes", nargs="+", type=int, default=[50, 200, 1000])
    options.add_argument("--steps", type=int, default=50, help="SetFit's, or -1 for a whole epoch")
    options.add_argument("--unlp-posts", type=int, default=600)
    given = options.parse_args()
    for name in given.parts:
        parts[name](given)


if __name__ == "__main__":
    main()
