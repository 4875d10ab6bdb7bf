"""Showing an evaluation."""

from rich import box
from rich.table import Table

from diplolens.cli.terminal import harmless, print_json
from diplolens.cli.traces import console
from diplolens.evaluation.report import ENOUGH_CASES, Evaluation, TaskScores
from diplolens.evaluation.tasks import HEADLINES


def _table(*columns: str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def show(evaluation: Evaluation, *, as_json: bool) -> None:
    if as_json:
        print_json(evaluation)
        return
    e, out = evaluation, console()
    out.print(
        f"{e.posts:,} gold posts: {e.failed:,} failed and {e.missing:,} missing, "
        f"which count as wrong. {e.not_in_gold:,} labelled posts are not in the gold."
    )
    overall = _table("Task", "Posts", "Metric", "Score", "95% interval", "Most frequent class")
    for task, found in e.overall.items():
        for name, s in found.scores.items():
            overall.add_row(
                task,
                f"{found.posts:,}",
                name,
                f"{s.value:.4f}",
                f"{s.low:.3f} to {s.high:.3f}",
                f"{s.baseline:.4f}",
            )
        if found.calibration_error is not None:
            overall.add_row(
                task, f"{found.posts:,}", "calibration error", f"{found.calibration_error:.4f}"
            )
    out.print(overall)
    parts = _table("", *(f"{task} {HEADLINES[task]}" for task in e.overall))
    for name, tasks in (*e.by_language.items(), *e.by_actor.items()):
        parts.add_row(harmless(name), *(_headline(task, tasks.get(task)) for task in e.overall))
    if parts.rows:
        out.print(parts)
    labels = _table("Label", "Precision", "Recall", "F1", "Lenient", "Average", "Support")
    for name, own in e.labels.items():
        values = own.precision, own.recall, own.f1, own.f1_lenient, own.f1_avg
        labels.add_row(
            name,
            *("" if v is None else f"{v:.3f}" for v in values),
            f"{own.support}{' *' * own.too_few}",
        )
    out.print(labels)
    if any(own.too_few for own in e.labels.values()):
        out.print(f"* Fewer than {ENOUGH_CASES} cases: too few to judge.")


def _headline(task: str, found: TaskScores | None) -> str:
    score = found.scores.get(HEADLINES[task]) if found else None
    return f"{score.value:.3f} ({score.low:.2f} to {score.high:.2f})" if score else ""
