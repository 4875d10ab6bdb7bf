"""Each effort and command beside its peers: speed, accuracy and memory. Needs an idle machine.

With a GPU build of llama-cpp-python, both sides use the GPU, and its scores are held against
the CPU's.
"""

import shlex
import tempfile
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.common import parser, row
from benchmarks.programs import TASKS, Programs, Result
from benchmarks.released import VERSION
from diplolens import Run
from diplolens.backends.llamacpp.context import has_gpu


class Comparison(NamedTuple):
    ours: str
    peer: str
    target: float
    """How many times as fast as the peer ours is to be."""


def comparisons(gpu: bool) -> list[Comparison]:
    return [
        Comparison("fast", "sentence-transformers, embedding only", 9),
        Comparison("fast", f"{VERSION}: fast", 1.5),
        Comparison("balanced", "loop, one question a label", 25),
        Comparison("balanced", f"{VERSION}: balanced", 1.25),
        Comparison("thorough", "loop, all questions", 15 if gpu else 2.5),
        Comparison("new-labels", f"{VERSION}: new-labels", 10),
        Comparison("evaluate", f"{VERSION}: evaluate", 5),
        Comparison("compare", f"{VERSION}: compare", 5),
    ]


def by_name(programs: Programs, posts: int) -> dict[str, Callable[[], Result]]:
    both = {
        "fast": partial(programs.label, None, "--effort", "fast"),
        "balanced": partial(programs.label, 10 * posts),
        "new-labels": programs.new_labels,
        "evaluate": programs.evaluate,
        "compare": programs.compare,
    }
    return {
        **both,
        **{f"{VERSION}: {name}": partial(program, old=True) for name, program in both.items()},
        "thorough": partial(programs.label, posts, "--effort", "thorough"),
        "loop, one question a label": partial(programs.loop, "first"),
        "loop, all questions": partial(programs.loop, "all"),
        "sentence-transformers, embedding only": programs.embed,
    }


def measure(
    programs: Programs, chosen: list[Comparison], given: Namespace
) -> dict[str, list[Result]]:
    """Each program's runs, printed as they end. They take turns, as a machine's speed drifts."""
    named, results = by_name(programs, given.posts), defaultdict(list)
    row(
        "Program",
        "Run",
        "Posts",
        "Seconds",
        "Posts a second",
        "1A F1",
        "Narrative F1-avg",
        "Peak MB",
    )
    for number in range(1, given.runs + 1):
        for name in dict.fromkeys(name for own in chosen for name in (own.ours, own.peer)):
            results[name].append(result := named[name]())
            scores = (f"{result.scores[t]:.3f}" if t in result.scores else "" for t in TASKS)
            times = f"{result.timing.seconds:.1f}", f"{speed(result):.3f}"
            row(name, number, result.posts, *times, *scores, f"{result.timing.megabytes:.0f}")
    return results


def speed(result: Result) -> float:
    return result.posts / result.timing.seconds


def show_ratios(chosen: list[Comparison], results: dict[str, list[Result]]) -> None:
    print()
    row("Ours", "Peer", "Median ratio", "Each run", "Target", "Met")
    for ours, peer, target in chosen:
        ratios = [speed(a) / speed(b) for a, b in zip(results[ours], results[peer], strict=True)]
        each, middle = ", ".join(f"{ratio:.2f}" for ratio in ratios), median(ratios)
        row(ours, peer, f"{middle:.2f}", each, target, "yes" if middle >= target else "no")


def answers(path: Path) -> dict:
    with Run.open(path) as run:
        return {
            (n, s.source): s.log_odds
            for n, t in enumerate(run.traces())
            for step in t.steps
            if step.kind == "specialist"
            for s in step.signals
        }


def show_gpu_gap(programs: Programs, thorough: Result) -> None:
    on_cpu = programs.label(min(10, thorough.posts), "--effort", "thorough", "--gpu-layers", 0)
    on_gpu, expected = (answers(own.output.with_suffix(".run")) for own in (thorough, on_cpu))
    gaps = np.abs([value - on_gpu[key] for key, value in expected.items()])
    print(f"GPU against CPU log-odds: mean gap {gaps.mean():.3f}, largest {gaps.max():.3f}")


def options(gpu: bool) -> Namespace:
    arguments = parser(__doc__)
    add, names = arguments.add_argument, [*dict.fromkeys(own.ours for own in comparisons(gpu))]
    add("only", nargs="*", choices=names, help="by default, all")
    add("--runs", type=int, default=3, help="of each program")
    add("--posts", type=int, default=500 if gpu else 100, help="that are scored")
    add("--most-posts", type=int, help="for `fast`. By default, all dev and unlabelled posts")
    add("--new-posts", type=int, default=4000, help="for new-labels")
    add("--sample", type=int, default=40, help=f"of those, on which {VERSION} is timed")
    add("--rows", type=int, default=100_000, help="for evaluate and compare")
    add("--released", type=shlex.split, help=f"a command that runs {VERSION}, if you have it")
    return arguments.parse_args()


def main() -> None:
    given = options(gpu := has_gpu())
    chosen = [own for own in comparisons(gpu) if own.ours in given.only or not given.only]
    with tempfile.TemporaryDirectory() as folder:
        programs = Programs(given, Path(folder))
        show_ratios(chosen, results := measure(programs, chosen, given))
        if gpu and "thorough" in results:
            show_gpu_gap(programs, results["thorough"][0])


if __name__ == "__main__":
    main()
