"""Each effort beside its peers: speed, accuracy and memory. Needs an idle machine.

With a GPU build of llama-cpp-python, both sides use the GPU, and its scores are held against
the CPU's.
"""

import json
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchmarks.common import (
    CODEBOOK,
    DIPLOLENS,
    Rows,
    Timing,
    dev_posts,
    headlines,
    parser,
    read,
    row,
    timed,
    write,
)
from diplolens import Recipe, Run, Settings
from diplolens.backends.llamacpp.context import has_gpu
from diplolens.backends.llamacpp.gguf_files import from_hub
from diplolens.settings import DEFAULT_MODEL

PEERS = [sys.executable, "-m", "benchmarks.peers"]
RACES = [
    ("fast", "sentence-transformers, embedding only", 2.5),
    ("fast", "loop, one question a label", 500),
    ("balanced", "loop, one question a label", 12),
    ("balanced", "one call", 5),
    ("thorough", "loop, all questions", 2),
]
TASKS = ("1A", "narratives")


class Result(NamedTuple):
    posts: int
    timing: Timing
    scores: dict[str, float]


def scores_of(labels: Rows, gold: Rows) -> dict[str, float]:
    return {task: figure.value for task, figure in headlines(labels[: len(gold)], gold).items()}


def with_hindsight(answers: list[dict[str, float]], gold: Rows) -> dict[str, float]:
    """The loop says yes to nearly everything. So each label's median is taken off its answers,
    and each task gets the cut that scores best on these very posts, which favours the loop."""
    usual = {
        label.id: median([own[label.id] for own in answers if label.id in own] or [0])
        for label in CODEBOOK.labels
    }
    centred = [{label: z - usual[label] for label, z in own.items()} for own in answers]

    def labelled(cut: float) -> Rows:
        return [
            {
                "id": post["id"],
                "propaganda": bool(fmean(own[t.id] for t in CODEBOOK.techniques) > cut),
                "narratives": [n.id for n in CODEBOOK.narratives if own.get(n.id, -99) > cut],
            }
            for post, own in zip(gold, centred, strict=True)
        ]

    cuts = np.quantile([z for own in centred for z in own.values()], np.linspace(0.4, 0.95, 23))
    tried = [scores_of(labelled(cut), gold) for cut in cuts]
    return {task: max(scores[task] for scores in tried) for task in TASKS}


def answers(path: Path) -> dict:
    with Run.open(path) as run:
        return {
            (n, s.source): s.log_odds
            for n, t in enumerate(run.traces())
            for step in t.steps
            if step.kind == "specialist"
            for s in step.signals
        }


def race(given, work: Path, gpu: bool) -> None:
    posts, threads = (
        dev_posts(given.data) + read(given.data / "unlabelled.jsonl"),
        Settings().threads,
    )
    gold = posts[: given.posts]

    def ours(name: str, count: int, *options: object) -> Result:
        source, output = write(work / "in.jsonl", posts[:count]), work / f"{name}.jsonl"
        timing = timed([*DIPLOLENS, "label", source, "-o", output, *options], allowed=(0, 3))
        return Result(count, timing, scores_of(read(output), gold))

    def loop(which: str) -> Result:
        model = from_hub(DEFAULT_MODEL.removeprefix("hf:"), Settings().cache, progress=True)
        timing = timed([*PEERS, "loop", write(work / "in.jsonl", gold), model, threads, which])
        said = [json.loads(line) for line in timing.printed.splitlines()]
        return Result(len(gold), timing, with_hindsight(said, gold))

    def embed() -> Result:
        source = write(work / "in.jsonl", posts)
        return Result(len(posts), timed([*PEERS, "embed", source, Recipe.encoder]), {})

    programs = {
        "fast": lambda: ours("fast", len(posts), "--effort", "fast"),
        "balanced": lambda: ours("balanced", min(10 * len(gold), len(posts))),
        "thorough": lambda: ours("thorough", len(gold), "--effort", "thorough"),
        "one call": lambda: ours("one-call", 2 * len(gold), "--system", "one-call"),
        "loop, one question a label": lambda: loop("first"),
        "loop, all questions": lambda: loop("all"),
        "sentence-transformers, embedding only": embed,
    }

    @cache
    def speed(name: str) -> float:
        count, timing, scores = programs[name]()
        shown = (f"{scores[task]:.3f}" if scores else "" for task in TASKS)
        row(name, count, f"{count / timing.seconds:.3f}", *shown, f"{timing.megabytes:.0f}")
        return count / timing.seconds

    row("Program", "Posts", "Posts a second", "1A F1", "Narrative F1-avg", "Peak MB")
    ratios = [
        (effort, peer, f"{speed(effort) / speed(peer):.2f}", target)
        for effort, peer, target in RACES
        if effort in given.efforts
    ]
    for cells in [("Ours", "Peer", "Ratio", "Target on a CPU"), *ratios]:
        row(*cells)
    if gpu and "thorough" in given.efforts:
        posts = gold = gold[:10]
        ours("cpu", len(posts), "--effort", "thorough", "--gpu-layers", 0)
        on_gpu = answers(work / "thorough.run")
        gaps = np.abs([value - on_gpu[key] for key, value in answers(work / "cpu.run").items()])
        print(f"GPU against CPU log-odds: mean gap {gaps.mean():.3f}, largest {gaps.max():.3f}")


def main() -> None:
    gpu, arguments = has_gpu(), parser(__doc__)
    arguments.add_argument("efforts", nargs="*", default=["fast", "balanced", "thorough"])
    arguments.add_argument("--posts", type=int, default=500 if gpu else 100, help="that are scored")
    with tempfile.TemporaryDirectory() as folder:
        race(arguments.parse_args(), Path(folder), gpu)


if __name__ == "__main__":
    main()
