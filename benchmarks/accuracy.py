"""Accuracy on the dev sets at each effort, and what the LLM adds. It resumes if stopped."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

import diplolens
from benchmarks.common import CODEBOOK, Rows, dev_posts, headlines, parser, read, row, write
from diplolens import Layout, Settings
from diplolens.backends.dispatch import Budget
from diplolens.evaluation.tasks import Figure
from diplolens.graph.team import open_team
from diplolens.graph.wiring import judge, wire
from diplolens.posts.readers.rows import read_rows
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import Fitted


def labelled(posts: Rows, effort: str, work: Path) -> Rows:
    """One run file serves every effort, so no question is asked twice."""
    source, output = write(work / "dev-in.jsonl", posts), work / f"dev-{effort}.jsonl"
    settings = Settings(effort=effort, progress=True)
    summary = diplolens.label(
        source, output, run=work / "dev.run", settings=settings, overwrite=True
    )
    assert summary.complete, summary.problems
    return read(output)


def llm_alone(posts: Rows, work: Path) -> Rows:
    """`thorough` without the screener. Rulings and quotes would need new calls, so are left out."""
    settings = Settings(effort="thorough", screener=False)
    with (
        writing(work / "dev.run") as database,
        open_team(settings, CODEBOOK, Fitted(), Recorder(database), Budget()) as team,
    ):
        graph = wire(replace(team, rounds=team.rounds[:-1], evidence=None)).compile()
        outcomes = judge(graph, [entry.post for entry in read_rows([posts], Layout())])
    return [{"id": p["id"], **asdict(o.verdict)} for p, o in zip(posts, outcomes, strict=True)]


def table(name: str, labels: Rows, gold: Rows, languages=("both", "en", "es")) -> None:
    asked = {entry["id"]: entry["asked"] for entry in labels}
    for language in languages:
        own = [post for post in gold if language in ("both", post["language"], post["country"])]
        mean = np.mean([asked[post["id"]] for post in own])
        row(name, language, len(own), *headlines(labels, own).values(), f"{mean:.2f}")


def gain(name: str, better: Rows, fast: Rows, gold: Rows) -> None:
    ours, theirs = headlines(better, gold), headlines(fast, gold)
    row(f"{name} less fast", "both", len(gold), *(ours[t] - theirs[t] for t in ours), "")


def truth(post: dict, label: str) -> bool | None:
    if label == "propaganda":
        return post.get("propaganda")
    if any(label == technique.id for technique in CODEBOOK.techniques):
        return label in post["techniques"] if post.get("all_levels") else None
    if "narratives" not in post or label in post["leaning"]:
        return None
    return label in post["narratives"]


def gain_where_asked(balanced: Rows, fast: Rows, gold: Rows, work: Path) -> None:
    """Of the decisions that the LLM's answers moved, how many each effort gets right."""
    tallies = []
    with diplolens.Run.open(work / "dev.run") as run:
        for trace, after, before, post in zip(run.traces(), balanced, fast, gold, strict=False):
            moved = {s.label for step in trace.steps if step.calls for s in step.signals}
            known = {label: true for label in moved if (true := truth(post, label)) is not None}
            given = [
                {*r["techniques"], *r["narratives"], r["propaganda"] and "propaganda"}
                for r in (before, after)
            ]
            if known:
                tallies.append(
                    [len(known), *(sum((k in g) == t for k, t in known.items()) for g in given)]
                )
    counts = np.array(tallies)
    draws = counts[np.random.default_rng(0).integers(len(counts), size=(1000, len(counts)))].sum(1)
    total, before, after = counts.sum(0)
    change = Figure((after - before) / total, (draws[:, 2] - draws[:, 1]) / draws[:, 0])
    print(f"\nOf {total} decisions asked, fast has {before} right, balanced {after}: {change}.")


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--thorough-posts", type=int, default=300)
    arguments.add_argument("--balanced-posts", type=int)
    given = arguments.parse_args()
    gold, work = dev_posts(given.data), given.work
    sample, wide = gold[: given.thorough_posts], gold[: given.balanced_posts]
    fast, thorough = labelled(gold, "fast", work), labelled(sample, "thorough", work)
    alone, balanced = llm_alone(sample, work), labelled(wide, "balanced", work)

    row("Effort", "Language", "Posts", "1A F1", "1B ICM", "1C ICM", "Narrative F1-avg", "Questions")
    table("fast", fast, gold)
    table("balanced", balanced, wide)
    gain("balanced", balanced, fast, wide)
    table("fast", fast, sample, ["both"])
    table("thorough", thorough, sample)
    gain("thorough", thorough, fast, sample)
    table("LLM alone", alone, sample)
    table("fast", fast, gold, sorted({post["country"] for post in gold}))
    gain_where_asked(balanced, fast, wide, work)
    for name, labels, own in (
        ("fast", fast, gold),
        ("balanced", balanced, wide),
        ("LLM alone", alone, sample),
    ):
        overall = diplolens.evaluate(labels, own).overall
        print(
            name,
            "calibration error:",
            {t: round(overall[t].calibration_error, 3) for t in ("1A", "narratives")},
        )


if __name__ == "__main__":
    main()
