"""The programs that `speed.py` times, each as a whole process on files that it has not seen."""

import json
import tempfile
from argparse import Namespace
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchmarks.common import (
    CODEBOOK,
    DIPLOLENS,
    NEW_LABELS,
    PYTHON,
    Rows,
    Timing,
    dev_posts,
    headlines,
    read,
    shuffled,
    timed,
    write,
)
from benchmarks.released import check_version, released
from diplolens import Recipe, Settings
from diplolens.backends.llamacpp.gguf_files import from_hub
from diplolens.settings import DEFAULT_MODEL

TASKS = ("1A", "narratives")
PEERS = [*PYTHON, "benchmarks.peers"]
NEW = "--codebook", NEW_LABELS


class Result(NamedTuple):
    posts: int
    timing: Timing
    scores: dict[str, float]
    output: Path | None = None


class Programs:
    """With `old`, a method runs the last release in place of this version."""

    def __init__(self, given: Namespace, folder: Path) -> None:
        self._given, self._folder = given, folder
        self._dev = dev_posts(given.data)
        self._posts = (self._dev + read(given.data / "unlabelled.jsonl"))[: given.most_posts]
        self._gold = self._posts[: given.posts]
        self._first_post = self._file(self._posts[:1])

    def label(self, count: int | None, *options: object, old: bool = False) -> Result:
        """The first `count` posts, or all. They are scored on the first `--posts` of them."""
        self._warm_up(old, *options)
        result = self._label(self._posts[:count], *options, old=old)
        return result._replace(scores=scores_of(read(result.output), self._gold[:count]))

    def new_labels(self, *, old: bool = False) -> Result:
        """The release asks the same of every post, so its time is worked out from a sample."""
        claims = shuffled(read(self._given.data / "other-codebook" / "cards-train.jsonl"))
        posts = [{"id": row["id"], "text": row["text"]} for row in claims[: self._given.new_posts]]
        self._warm_up(old, *NEW)
        if not old:
            return self._label(posts, *NEW, old=False)
        sample = posts[: 1 + self._given.sample]
        start, whole = (self._label(own, *NEW, old=True) for own in (posts[:1], sample))
        each = (whole.timing.seconds - start.timing.seconds) / (len(sample) - 1)
        seconds = start.timing.seconds + each * (len(posts) - 1)
        return Result(len(posts), whole.timing._replace(seconds=seconds), {})

    def evaluate(self, *, old: bool = False) -> Result:
        gold, labels, _ = self._scored_files
        timing = timed([*self._command(old), "evaluate", labels, "--gold", gold])
        return Result(self._given.rows, timing, {})

    def compare(self, *, old: bool = False) -> Result:
        timing = timed([*self._command(old), "compare", *self._scored_files])
        return Result(self._given.rows, timing, {})

    def loop(self, which: str) -> Result:
        settings = Settings()
        model = from_hub(DEFAULT_MODEL.removeprefix("hf:"), settings.cache, progress=True)
        timing = timed([*PEERS, "loop", self._file(self._gold), model, settings.threads, which])
        said = [json.loads(line) for line in timing.printed.splitlines()]
        return Result(len(self._gold), timing, with_hindsight(said, self._gold))

    def embed(self) -> Result:
        once(*PEERS, "embed", self._first_post, Recipe.encoder)
        timing = timed([*PEERS, "embed", self._file(self._posts), Recipe.encoder])
        return Result(len(self._posts), timing, {})

    def _label(self, posts: Rows, *options: object, old: bool) -> Result:
        output = (source := self._file(posts)).with_name("labels.jsonl")
        command = [*self._command(old), "label", source, "-o", output, *options]
        return Result(len(posts), timed(command, allowed=(0, 3)), {}, output)

    def _warm_up(self, old: bool, *options: object) -> None:
        """Downloads, conversions and calibrations are made once on a machine, and are not timed."""
        # One post at `balanced` might reach neither the second encoder nor the LLM.
        effort = () if "--effort" in options else ("--effort", "thorough")
        once(*self._command(old), "explain", self._posts[0]["text"], *options, *effort)

    @cached_property
    def _scored_files(self) -> list[Path]:
        """The dev posts' gold labels, ours and the release's, repeated with distinct texts."""
        gold = self._dev[: self._given.most_posts]
        results = [self._label(gold, "--effort", "fast", old=old) for old in (False, True)]
        sides = [gold, *(read(result.output) for result in results)]
        return [self._file(repeated(rows, self._given.rows)) for rows in sides]

    def _command(self, old: bool) -> list[str]:
        return self._released if old else DIPLOLENS

    @cached_property
    def _released(self) -> list[str]:
        check_version(command := self._given.released or released(self._given.work))
        return command

    def _file(self, rows: Iterable[dict]) -> Path:
        """In a new folder, so that no run is resumed."""
        return write(Path(tempfile.mkdtemp(dir=self._folder), "posts.jsonl"), rows)


@cache
def once(*command: object) -> None:
    """An untimed run. A real fault shows in the timed one that follows."""
    timed(command, allowed=(0, 1))


def repeated(rows: Rows, count: int) -> Iterator[dict]:
    for n, row in enumerate(islice(cycle(rows), count)):
        yield row | {"id": str(n), "text": f"{row['text']} {n}"}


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
