"""The Ray driver's ceiling: it is one process, so its CPU time a post bounds any cluster."""

import tempfile
import time
from pathlib import Path

import diplolens
from benchmarks.common import distinct, parser, row, write

SIZES = (1000, 21_000)


def main() -> None:
    data, spent = parser(__doc__).parse_args().data, []
    settings = diplolens.Settings(effort="fast", ray="local")
    row("Posts", "Seconds", "The driver's CPU seconds", "Run file bytes a post")
    with tempfile.TemporaryDirectory() as folder:
        # The first run pays for the imports.
        for size in (2, *SIZES):
            source = write(Path(folder, f"{size}.json"), distinct(data, size))
            started = time.process_time()
            summary = diplolens.label(source, source.with_suffix(".jsonl"), settings=settings)
            spent.append(time.process_time() - started)
            row(
                size,
                f"{summary.seconds:.1f}",
                f"{spent[-1]:.1f}",
                summary.run.stat().st_size // size,
            )
    print(f"Ceiling: {(SIZES[1] - SIZES[0]) / (spent[2] - spent[1]):.0f} posts a second.")


if __name__ == "__main__":
    main()
