"""Each effort beside its peer, on posts that nothing was tuned to. Needs an idle machine.

With a GPU build of llama-cpp-python, both sides use the GPU, and its scores are held against
the CPU's.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import DIPLOLENS, Rows, Timing, parser, read, row, shuffled, timed, write
from diplolens import Recipe, Run, Settings
from diplolens.backends.gguf_files import from_hub
from diplolens.backends.llama_context import has_gpu
from diplolens.settings import DEFAULT_MODEL

PEERS = [sys.executable, "-m", "benchmarks.peers"]


def ours(posts: Rows, effort: str, output: Path, *options: object) -> Timing:
    source = write(output.with_suffix(".in.jsonl"), posts)
    return timed([*DIPLOLENS, "label", source, "-o", output, "--effort", effort, *options])


def show(name: str, posts: int, seconds: float, timing: Timing) -> float:
    row(name, posts, f"{seconds:.1f}", f"{posts / seconds:.3f}", f"{timing.megabytes:.0f}")
    return posts / seconds


def answers(path: Path) -> dict:
    with Run.open(path) as run:
        return {
            (n, s.source): s.log_odds
            for n, t in enumerate(run.traces())
            for step in t.steps[2:-1]
            for s in step.signals
        }


def main() -> None:
    gpu, arguments = has_gpu(), parser(__doc__)
    arguments.add_argument("efforts", nargs="*", default=["fast", "balanced", "thorough"])
    arguments.add_argument("--balanced-posts", type=int, default=3000 if gpu else 200)
    arguments.add_argument("--thorough-posts", type=int, default=3000 if gpu else 20)
    arguments.add_argument("--loop-posts", type=int, default=200 if gpu else 20)
    given, settings = arguments.parse_args(), Settings()
    posts = shuffled(read(given.data / "unlabelled.jsonl"))
    row("Program", "Posts", "Seconds", "Posts a second", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        for effort in given.efforts:
            count = getattr(given, f"{effort}_posts", len(posts))
            if effort == "fast":
                peer = timed([*PEERS, "embed", write(work / "peer.jsonl", posts), Recipe.encoder])
                theirs = show("sentence-transformers, embedding only", count, peer.seconds, peer)
            else:
                model = from_hub(DEFAULT_MODEL.removeprefix("hf:"), settings.cache, progress=True)
                source, which = (
                    write(work / "peer.jsonl", posts[: given.loop_posts]),
                    "all" if effort == "thorough" else "first",
                )
                peer = timed([*PEERS, "loop", source, model, settings.threads, which])
                theirs = show(
                    f"tuned loop, {which} questions, loading left out",
                    given.loop_posts,
                    float(peer.printed),
                    peer,
                )
            timing = ours(posts[:count], effort, work / f"{effort}.jsonl")
            print(f"{show(effort, count, timing.seconds, timing) / theirs:.2f} times the peer")
        if gpu and "thorough" in given.efforts:
            ours(posts[:10], "thorough", work / "cpu.jsonl", "--gpu-layers", 0)
            on_gpu = answers(work / "thorough.run")
            gaps = np.abs([value - on_gpu[key] for key, value in answers(work / "cpu.run").items()])
            print(f"GPU against CPU log-odds: mean gap {gaps.mean():.3f}, largest {gaps.max():.3f}")


if __name__ == "__main__":
    main()
