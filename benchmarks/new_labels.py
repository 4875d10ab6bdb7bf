"""Labels that are known only by name and description. It resumes."""

import random
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import yaml

import diplolens
from benchmarks.common import CODEBOOK, Rows, parser, read, row, shuffled, write
from diplolens import Backend, Codebook, Reply, Settings
from diplolens.backends.base import Brief, Query
from diplolens.posts.text import passages

CARDS = Path(__file__).with_name("cards.yaml")
PARTS = ("cards", "later", "absent", "large")
_CLIMATE = re.compile(
    r"(?i)clima|warming|green|energ|carbon|emis+i|environm|ambient|ecolog|renew|renovab|solar"
)


class Simulated(Backend):
    """Answers from the gold labels, with about the default LLM's noise, but none of its habits."""

    name = "simulated"

    def __init__(self, gold: Rows, codebook: Codebook) -> None:
        self._labels = {q: label.id for label in codebook.labels for q in label.checklist}
        self._true = {passages(post["text"])[0]: post["narratives"] for post in gold}

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        return [Reply(tuple(self._answer(q.text, x) for x in q.questions)) for q in queries]

    def _answer(self, text: str, question: str) -> float:
        true = self._labels[question] in self._true.get(text, ())
        noise = random.Random(text).gauss(0, 1.6) + random.Random(text + question).gauss(0, 1.3)
        return -3.5 + 3.3 * true + noise


def as_if_new(path: Path, posts: Rows) -> Rows:
    """Write the built-in narratives under other ids, with no questions. Returns matching posts."""
    narratives = [
        n.model_dump(include={"name", "description", "actor"}) | {"id": f"new_{n.id}"}
        for n in CODEBOOK.narratives
    ]
    actors = [actor.model_dump(mode="json") for actor in CODEBOOK.actors]
    path.write_text(yaml.safe_dump({"actors": actors, "narratives": narratives}), "utf-8")
    return [
        {key: post[key] for key in ("id", "text", "country")}
        | {key: [f"new_{x}" for x in post[key]] for key in ("narratives", "leaning")}
        for post in posts
        if post["narratives"] is not None
    ]


class Benchmark:
    def __init__(self, work: Path, simulate: bool) -> None:
        self._work, self._simulate = work, simulate

    def label(self, name: str, posts: Rows, book: Path, effort: str) -> Rows:
        options = {"model": Simulated(posts, Codebook.load(book))} if self._simulate else {}
        stem = self._work / f"{name}-{len(posts)}{'-simulated' * self._simulate}"
        source, output = write(stem.with_suffix(".jsonl"), posts), stem.with_suffix(".out.jsonl")
        settings = Settings(codebook=book, effort=effort, progress=True, **options)
        diplolens.label(source, output, settings=settings, overwrite=True)
        return read(output)

    def show(self, name: str, effort: str, labels: Rows, gold: Rows, book: Path) -> None:
        shares = (
            fmean(bool(post["narratives"]) for post in labels),
            fmean(post["asked"] > 0 for post in labels),
        )
        scores = ["", ""]
        if any(post["narratives"] for post in gold):
            found = diplolens.evaluate(labels, gold, codebook=book)
            f1 = found.overall["narratives"].scores["f1_avg"]
            auc = fmean(own.auc for own in found.labels.values() if own.auc is not None)
            scores = [f"{auc:.3f}", f"{f1.value:.3f} ({f1.low:.3f} to {f1.high:.3f})"]
        row(name, effort, len(gold), *scores, *(f"{share:.1%}" for share in shares))

    def large(self, posts: Rows, book: Path, compared: int) -> None:
        """`thorough` labels only the first posts, as a file of their own."""
        labels, sample = self.label("large", posts, book, "balanced"), posts[:compared]
        self.show("large", "balanced", labels, posts, book)
        self.show("its start", "balanced", labels[:compared], sample, book)
        thorough = self.label("large", sample, book, "thorough")
        self.show("its start", "thorough", thorough, sample, book)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    arguments.add_argument("--efforts", nargs="+", default=["fast", "balanced"])
    arguments.add_argument("--posts", type=int, default=4000, help="a seeded sample of each file")
    arguments.add_argument("--compared", type=int, default=400, help="with `thorough`, in `large`")
    arguments.add_argument("--simulate", action="store_true", help="in place of the default LLM")
    given = arguments.parse_args()

    def sample(name: str) -> Rows:
        return shuffled(read(given.data / f"{name}.jsonl"))

    (work := given.work / "new-labels").mkdir(parents=True, exist_ok=True)
    benchmark, cards = Benchmark(work, given.simulate), Path(shutil.copy(CARDS, work))
    others = (post for post in sample("unlabelled") if not _CLIMATE.search(post["text"]))
    later = work / "later.yaml"
    files = {
        "cards": (sample("other-codebook/cards-dev"), cards),
        "later": (as_if_new(later, sample("model-labelled/later-dev")), later),
        "absent": ([post | {"narratives": []} for post in others], cards),
    }
    row("Posts", "Effort", "Count", "Mean AUC", "F1-avg", "Given a label", "Read by the LLM")
    for name in (name for name in files if name in given.parts):
        posts, book = files[name][0][: given.posts], files[name][1]
        for effort in given.efforts:
            benchmark.show(name, effort, benchmark.label(name, posts, book, effort), posts, book)
    if "large" in given.parts:
        benchmark.large(sample("other-codebook/cards-train")[: given.posts], cards, given.compared)


if __name__ == "__main__":
    main()
