"""What the benchmarks share: their arguments, the dev posts, and timing a process."""

import argparse
import json
import os
import random
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from diplolens import Codebook
from diplolens.evaluation import tasks
from diplolens.evaluation.pairing import pair_up, read_labels
from diplolens.evaluation.table import PairTable
from diplolens.evaluation.tasks import Figure

Rows = list[dict[str, Any]]
CODEBOOK = Codebook.load()
NEW_LABELS = Path(__file__).resolve().with_name("cards.yaml")
"""A codebook of five narratives that have only a name and a description."""
PYTHON = [sys.executable, "-m"]
DIPLOLENS = [*PYTHON, "diplolens"]


def parser(description: str | None, *, data: bool = True) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    if data:
        made.add_argument("data", type=Path, help="the folder that docs/accuracy.md describes")
    made.add_argument("--work", type=Path, default=Path("build/benchmarks"))
    return made


def read(path: Path) -> Rows:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def write(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def shuffled(rows: Rows) -> Rows:
    return random.Random(0).sample(rows, len(rows))


def dev_posts(data: Path) -> Rows:
    """Both dev sets as one, in a seeded order, with the posts that are in both first."""
    merged: dict[str, dict[str, Any]] = {}
    for task in ("techniques", "narratives"):
        for row in read(data / task / "dev.jsonl"):
            merged.setdefault(row["id"], {}).update(row)
    rows = shuffled(list(merged.values()))
    return sorted(rows, key=lambda row: not {"propaganda", "narratives"} <= row.keys())


def distinct(data: Path, count: int) -> Iterator[dict[str, Any]]:
    """The unlabelled posts again and again, each with its own number, and a spread of accounts."""
    posts = shuffled(read(data / "unlabelled.jsonl"))
    for n in range(count):
        lap, post = n // len(posts), posts[n % len(posts)]
        own = {"text": f"{post['text']} {n}", "user_name": f"{post['user_name']}{lap}"}
        yield post | own | {"id": str(n)}


def headlines(labels: Rows, gold: Rows) -> dict[str, Figure]:
    pairs = pair_up(read_labels(labels, CODEBOOK), read_labels(gold, CODEBOOK, gold=True))
    return tasks.headlines(PairTable(pairs, CODEBOOK))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: str


_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(f"\\n{time.perf_counter() - started} {usage.ru_utime + usage.ru_stime} {megabytes}", end="")
sys.exit(os.waitstatus_to_exitcode(status))
"""
"""A process inherits its parent's peak memory, so a small one stands between."""


def timed(command: Sequence[object], allowed: Sequence[int] = (0,)) -> Timing:
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    # A user's Python keeps its compiled modules. Without them, a start takes seconds longer.
    variables = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    ended = subprocess.run(launch, stdout=subprocess.PIPE, text=True, env=variables)
    if ended.returncode not in allowed:
        raise SystemExit(f"{command} failed")
    printed, _, figures = ended.stdout.rpartition("\n")
    return Timing(*map(float, figures.split()), printed)
