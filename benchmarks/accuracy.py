"""Accuracy on the dev sets, and what each reader adds. It resumes if stopped."""

from collections import Counter, defaultdict
from pathlib import Path

import diplolens
from benchmarks.common import CODEBOOK, Rows, dev_posts, headlines, parser, read, row, write
from diplolens import Run, Settings
from diplolens.screener.fitted import SECOND, Fitted
from diplolens.signals.aggregator import SignalAggregator

TASKS = ("1A", "1B", "1C", "narratives")
FEWEST_POSTS = 10


def labelled(posts: Rows, effort: str, work: Path) -> Rows:
    source, output = write(work / "dev-in.jsonl", posts), work / f"dev-{effort}.jsonl"
    settings = Settings(effort=effort, progress=True)
    summary = diplolens.label(source, output, settings=settings, overwrite=True)
    assert summary.complete, summary.problems
    return read(output)


def without_the_llm(path: Path) -> Rows:
    """The labels that the encoders' signals in a run's traces give by themselves."""
    outputs, thresholds = frozenset(CODEBOOK.outputs), Fitted().manifest.thresholds
    aggregator, rows, readers = SignalAggregator(CODEBOOK, outputs, thresholds, {}), [], Counter()
    with Run.open(path) as run:
        for trace in run.traces():
            log_odds = defaultdict(float)
            for step in trace.steps:
                for signal in step.signals if step.kind == "reader" else ():
                    log_odds[signal.label] += signal.weight
                readers[step.agent] += bool(step.signals)
            readers["LLM"] += bool(trace.calls)
            given = aggregator.decide(log_odds)._asdict() if log_odds else trace.result
            rows.append({key: trace.result[key] for key in ("id", "text")} | given)
        seconds = run.usage().seconds
    print(f"Of {len(rows)} posts, {readers[SECOND]} went to the second encoder,", end=" ")
    print(f"and {readers['LLM']} to the LLM, which took {seconds:.0f} s.")
    return rows


def scores(name: str, systems: dict[str, Rows], gold: Rows, *, intervals: bool = True) -> None:
    for system, labels in systems.items():
        found = headlines(labels, gold)
        cells = [found.get(task, "") for task in TASKS]
        row(
            name, system, len(gold), *(c if intervals or not c else f"{c.value:.3f}" for c in cells)
        )


def gain(name: str, better: Rows, worse: Rows, gold: Rows) -> None:
    ours, theirs = headlines(better, gold), headlines(worse, gold)
    row(name, len(gold), *(ours[task] - theirs[task] if task in ours else "" for task in TASKS))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--efforts", nargs="+", default=["fast", "balanced"])
    given = arguments.parse_args()
    dev, later = dev_posts(given.data), read(given.data / "model-labelled" / "later-dev.jsonl")
    systems = {effort: labelled(dev + later, effort, given.work) for effort in given.efforts}
    row("Posts", "Effort", "Count", "1A F1", "1B ICM", "1C ICM", "Narrative F1-avg")
    scores("Dev", systems, dev)
    scores("Later", systems, later)
    others = [post for post in later if post["language"] not in ("en", "es")]
    scores("Later, other languages", systems, others)
    for name, posts, field in (
        ("Dev", dev, "language"),
        ("Later", later, "language"),
        ("Dev", dev, "country"),
    ):
        for value, count in Counter(post[field] for post in posts).most_common():
            if count >= FEWEST_POSTS:
                scores(
                    f"{name}, {value}",
                    systems,
                    [p for p in posts if p[field] == value],
                    intervals=False,
                )
    for effort, labels in systems.items():
        found = diplolens.evaluate(labels, dev)
        errors = {task: found.overall[task].calibration_error for task in ("1A", "narratives")}
        row(
            effort,
            f"1C macro-F1 {found.overall['1C'].scores['f1'].value:.3f}",
            f"calibration {errors}",
        )
        for technique in CODEBOOK.techniques:
            own = found.labels[technique.id]
            row(effort, technique.id, own.support, f"{own.precision:.2f}", f"{own.recall:.2f}")
    if systems.keys() >= {"fast", "balanced"}:
        encoders = without_the_llm(given.work / "dev-balanced.run")
        for name, gold in (("dev", dev), ("dev and later", dev + later)):
            gain(f"Second encoder, {name}", encoders, systems["fast"], gold)
            gain(f"LLM, {name}", systems["balanced"], encoders, gold)


if __name__ == "__main__":
    main()
