"""One GGUF labels dev posts in process, behind llama-server and behind Ollama."""

import tempfile
import time
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np

import diplolens
from benchmarks.common import dev_posts, parser, read, row, write
from diplolens import Run, Settings
from diplolens.backends.llamacpp.gguf_files import from_hub
from tests import servers

LABELS, PROBES = ("flag_waving", "name_calling"), 8
"""Two questions a post. With the whole codebook, a server on a CPU takes many times as long."""


class Result(NamedTuple):
    answers: dict[tuple[str, str], float]
    """The model's log-odds, by post and question."""
    labels: dict[str, set[str]]


def labelled(name: str, source: Path, settings: Settings) -> Result:
    """Label the posts and print the time. The probes are asked before, and timed apart."""
    output = source.with_name(f"{name}.jsonl")
    started = time.perf_counter()
    diplolens.explain("The embassy is closed today.", settings=settings)
    probed = time.perf_counter()
    summary = diplolens.label(source, output, settings=settings)
    seconds, rows = time.perf_counter() - probed, read(output)
    done = [entry for entry in rows if entry["status"] == "ok"]
    row(
        name,
        f"{len(done)} of {len(rows)} posts",
        f"{summary.usage.requests} requests",
        f"{seconds:.1f} s",
        f"{probed - started:.1f} s for the probes",
    )
    with Run.open(summary.run) as run:
        answers = servers.answers_of(run)
    return Result(answers, {e["id"]: {*e["techniques"]} for e in done})


def agreement(one: Result, other: Result) -> tuple[str, ...]:
    both = one.answers.keys() & other.answers.keys()
    ours, theirs = np.array([(one.answers[key], other.answers[key]) for key in both]).T
    posts = one.labels.keys() & other.labels.keys()
    return (
        f"same labels on {sum(one.labels[p] == other.labels[p] for p in posts)} of {len(posts)}",
        f"same yes or no on {np.mean((ours > 0) == (theirs > 0)):.1%} of {len(both)} answers",
        f"log-odds correlate at {np.corrcoef(ours, theirs)[0, 1]:.3f}",
        f"mean gap {np.abs(ours - theirs).mean():.2f}",
    )


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    arguments.add_argument("--posts", type=int, default=100)
    given, defaults = arguments.parse_args(), Settings()
    gguf, threads = from_hub(given.model, defaults.cache, progress=True), defaults.threads
    with tempfile.TemporaryDirectory() as folder:
        source = write(Path(folder, "in.jsonl"), dev_posts(given.data)[: given.posts])
        codebook = servers.short_codebook(Path(folder, "short.yaml"), LABELS, PROBES)
        shared = {"effort": "thorough", "calibration": "probes", "concurrency": 1}
        shared |= {"codebook": codebook, "cache": folder}
        results = {"in process": labelled("in process", source, Settings(model=gguf, **shared))}
        for name, start, model in (
            ("llama-server", servers.llama_server, f"{servers.MODEL}@{{}}/v1"),
            ("Ollama", servers.ollama, f"ollama:{servers.MODEL}@{{}}"),
        ):
            with start(gguf, threads=threads) as url:
                results[name] = labelled(name, source, Settings(model=model.format(url), **shared))
    for one, other in combinations(results, 2):
        row(f"{one} and {other}", *agreement(results[one], results[other]))


if __name__ == "__main__":
    main()
