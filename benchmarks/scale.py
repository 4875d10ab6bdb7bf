"""Time, memory and disk for all but the models, which are scripted."""

import csv
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np

import diplolens
from benchmarks.common import CODEBOOK, parser, row, timed
from diplolens.screener.reader import Reader, Reading

EXAMPLES = Path(__file__).parents[1] / "examples" / "posts.csv"


def label(source: str) -> None:
    rng, outputs = np.random.default_rng(0), len(CODEBOOK.definition_hashes)
    scores = rng.normal(-3, 2.5, (997, 2, outputs))

    def read(_, context, clauses):
        return Reading(
            scores[hash(clauses[-1].plain) % len(scores)], np.zeros((2, len(clauses), outputs))
        )

    with patch.object(Reader, "read", read):
        summary = diplolens.label(
            source, Path(source).with_suffix(".jsonl"), settings=diplolens.Settings(effort="fast")
        )
    assert summary.worked_out == summary.ok == summary.rows


def main() -> None:
    arguments = parser(__doc__, data=False)
    arguments.add_argument("sizes", type=int, nargs="*", default=[100_000, 1_000_000])
    with EXAMPLES.open(encoding="utf-8") as file:
        posts = list(csv.DictReader(file))
    row("Rows", "Seconds", "CPU seconds", "Peak MB", "Run file bytes a post")
    for size in arguments.parse_args().sizes:
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "posts.csv")
            with source.open("w", encoding="utf-8", newline="") as file:
                writer = csv.writer(file)
                writer.writerow(["id", "country", "language", "text"])
                writer.writerows(
                    (n, p["country"], "en", f"{p['text']} {n}")
                    for n in range(size)
                    for p in [posts[n % len(posts)]]
                )
            timing = timed(
                [
                    sys.executable,
                    "-c",
                    f"from benchmarks.scale import label; label({str(source)!r})",
                ]
            )
            stored = source.with_suffix(".run").stat().st_size // size
            row(
                size,
                f"{timing.seconds:.0f}",
                f"{timing.cpu_seconds:.0f}",
                f"{timing.megabytes:.0f}",
                stored,
            )


if __name__ == "__main__":
    main()
