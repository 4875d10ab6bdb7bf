"""Unknown models: a weak real one, and a simulated strong one."""

import tempfile
from pathlib import Path

import diplolens
from benchmarks.common import Rows, dev_posts, headlines, parser, read, row, write
from diplolens import Settings
from tests.scripted import Oracle, Scripted
from tests.standin import StandIn


def labelled(posts: Rows, work: Path, **settings: object) -> Rows:
    source = write(work / "in.jsonl", posts)
    summary = diplolens.label(
        source, work / "out.jsonl", settings=Settings(**settings), overwrite=True
    )
    assert summary.complete, summary.problems
    return read(work / "out.jsonl")


def weak(data: Path, work: Path, model: str) -> None:
    gold = dev_posts(data)[:600]
    fast = headlines(labelled(gold, work, effort="fast"), gold)
    labels = labelled(gold, work, model=model, progress=True)
    row(model, f"{sum(entry['asked'] for entry in labels)} questions on {len(gold)} posts")
    for task, figure in headlines(labels, gold).items():
        row(
            task,
            f"fast {fast[task].value:.3f}",
            f"balanced {figure.value:.3f}",
            figure - fast[task],
        )


def strong(data: Path, work: Path, _: str) -> None:
    """The server takes narratives from a second reading, and techniques from the gold."""
    second = {
        post["id"]: post["narratives"]
        for post in read(data / "narratives" / "dev-second-reading.jsonl")
    }
    gold = [post for post in dev_posts(data) if post["id"] in second]
    oracle = Oracle(
        {post["text"]: [*second[post["id"]], *(post.get("techniques") or [])] for post in gold}
    )
    scores, asked = {}, {}
    with StandIn(oracle) as server:
        for effort in ("fast", "balanced", "thorough"):
            labels = labelled(
                gold, work, effort=effort, model="simulated", base_url=server.url, cache=work
            )
            scores[effort], asked[effort] = (
                headlines(labels, gold)["narratives"],
                sum(e["asked"] for e in labels),
            )
            row(effort, scores[effort], f"{asked[effort]} questions")
    closed = (scores["balanced"].value - scores["fast"].value) / (
        scores["thorough"].value - scores["fast"].value
    )
    share = asked["balanced"] / asked["thorough"]
    print(f"balanced closes {closed:.1%} of the gap with {share:.1%} of the questions")


def readings(data: Path, work: Path, _: str) -> None:
    """The model answers the techniques' questions from a strong model's stored readings."""
    said = {
        entry.pop("id"): entry for entry in read(data / "techniques" / "dev-model-readings.jsonl")
    }
    gold = [post for post in read(data / "techniques" / "dev.jsonl") if post["id"] in said]
    systems = {"fast": labelled(gold, work, effort="fast")}
    for name in next(iter(said.values())):
        systems[f"{name}, alone"] = [
            {"id": id_, "techniques": own[name]} for id_, own in said.items()
        ]
        model = Scripted(Oracle({post["text"]: said[post["id"]][name] for post in gold}), name)
        systems[f"{name}, balanced"] = labelled(gold, work, model=model, cache=work)
    for name, labels in systems.items():
        found = diplolens.evaluate(labels, gold).overall
        cells = (("1A", "f1"), ("1B", "icm"), ("1C", "icm"), ("1C", "f1"))
        row(name, *(f"{found[task].scores[metric].value:.3f}" for task, metric in cells))


def main() -> None:
    parts, arguments = {"weak": weak, "strong": strong, "readings": readings}, parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(parts))
    arguments.add_argument("--model", default="hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    given = arguments.parse_args()
    for part in given.parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[part](given.data, Path(folder), given.model)


if __name__ == "__main__":
    main()
