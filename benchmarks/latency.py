"""A whole run against a server that takes 300 ms, beside the time that the concurrency allows."""

import os
import tempfile
from pathlib import Path

from benchmarks.common import DIPLOLENS, distinct, parser, row, timed, write
from tests.standin import StandIn

LATENCY = 0.3
RUNS = ("balanced:8", "thorough:16", "thorough:32")


def measure(source: Path, effort: str, concurrency: int) -> None:
    """Nothing is cached: start-up, the trial, the probes and writing the output all count."""
    work = source.parent / f"{effort}-{concurrency}"
    work.mkdir()
    os.environ["DIPLOLENS_CACHE"] = str(work)
    with StandIn(latency=LATENCY) as server:
        options = "--effort", effort, "--model", f"slow@{server.url}", "--concurrency", concurrency
        run = timed([*DIPLOLENS, "label", source, "-o", work / "out.jsonl", *options])
    allowed = len(server.requests) * LATENCY / concurrency
    busy = server.requests[-1].at + LATENCY - server.requests[0].at
    row(
        f"`{effort}`",
        concurrency,
        f"{len(server.requests):,} requests",
        f"{allowed:.1f} s allowed",
        f"{busy:.1f} s from the first request to the last",
        f"{run.seconds:.1f} s in all ({run.seconds / allowed - 1:+.1%})",
        f"{run.cpu_seconds:.1f} s of CPU",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("runs", nargs="*", default=RUNS, help="each as EFFORT:CONCURRENCY")
    arguments.add_argument("--posts", type=int, default=5000)
    given = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, "in.jsonl"), distinct(given.data, given.posts))
        for effort, _, concurrency in (run.partition(":") for run in given.runs):
            measure(source, effort, int(concurrency))


if __name__ == "__main__":
    main()
