"""Showing scores: of one system, of several, and of a training."""

from collections.abc import Mapping
from statistics import fmean
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from diplolens.cli.runs import duration, money
from diplolens.cli.traces import console
from diplolens.codebook.schema import PROPAGANDA
from diplolens.debugger.views import votes
from diplolens.evaluation.report import ENOUGH_CASES, Evaluation
from diplolens.evaluation.tasks import HEADLINES
from diplolens.terminal import escape_controls, print_json

if TYPE_CHECKING:
    from diplolens.baselines.encoder import Trial
    from diplolens.baselines.propaltl import Study
    from diplolens.evaluation.agreement import Agreement
    from diplolens.evaluation.compare import Standing
    from diplolens.evaluation.reliability import Reliability
    from diplolens.screener.heads import Score


def plain_table(*columns: str) -> Table:
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def show(evaluation: Evaluation, *, as_json: bool) -> None:
    if as_json:
        print_json(evaluation)
        return
    e, out = evaluation, console()
    out.print(escape_controls(f"Scoring {e.scored} against {e.against}."))
    out.print(
        f"{e.posts:,} gold posts: {e.failed:,} failed and {e.missing:,} missing, "
        f"which count as wrong. {e.not_in_gold:,} labelled posts are not in the gold."
    )
    overall = plain_table("Task", "Posts", "Metric", "Score", "95% interval", "Most frequent class")
    for task, found in e.overall.items():
        for name, s in found.scores.items():
            cells = f"{s.value:.4f}", f"{s.low:.3f} to {s.high:.3f}", f"{s.baseline:.4f}"
            overall.add_row(task, f"{found.posts:,}", name, *cells)
        if (error := found.calibration_error) is not None:
            overall.add_row(task, f"{found.posts:,}", "calibration error", f"{error:.4f}")
    out.print(overall)
    parts = plain_table("", *(f"{task} {HEADLINES[task]}" for task in e.overall))
    for name, tasks in (*e.by_language.items(), *e.by_actor.items()):
        headlines = (t in tasks and tasks[t].scores.get(HEADLINES[t]) for t in e.overall)
        parts.add_row(escape_controls(name), *(s.shown() if s else "" for s in headlines))
    if parts.rows:
        out.print(parts)
    labels = plain_table(
        "Label", "Precision", "Recall", "F1", "Lenient", "Average", "AUC", "Support"
    )
    with_cases = {name: own for name, own in e.labels.items() if own.support or own.predicted}
    for name, own in with_cases.items():
        values = own.precision, own.recall, own.f1, own.f1_lenient, own.f1_avg, own.auc
        figures = ("" if value is None else f"{value:.3f}" for value in values)
        labels.add_row(name, *figures, f"{own.support}{' *' * own.too_few}")
    out.print(labels)
    if absent := [name for name in e.labels if name not in with_cases]:
        out.print(f"Left out, with no case on either side: {', '.join(absent)}.")
    if any(own.too_few for own in with_cases.values()):
        out.print(f"* Fewer than {ENOUGH_CASES} cases: too few to judge.")


def show_fit(scores: Mapping[str, Score]) -> None:
    table = plain_table("Label", "Posts", "Cases", "F1", "Mistakes", "Change")
    table.columns[0].overflow = "fold"
    for label, own in scores.items():
        if (old := own.before) and (new := own.after):
            table.add_row(
                label + " *" * (own.against == "the LLM"),
                *(f"{own.posts:,}", f"{own.cases:,}"),
                *(f"{old.f1:.3f} to {new.f1:.3f}", f"{old.mistakes:,} to {new.mistakes:,}"),
                "kept" if own.kept else "not kept",
            )
    pairs = [(s.before, s.after if s.kept else s.before) for s in scores.values()]
    if f1s := [(old.f1, new.f1) for old, new in pairs if old and new]:
        means = " to ".join(f"{fmean(side):.3f}" for side in zip(*f1s, strict=True))
        table.add_row("Mean, as kept", "", "", means)
        console().print("Held-out scores at `fast`, before and after:", table)
    if any(own.before and own.against == "the LLM" for own in scores.values()):
        console().print("* Against the LLM's verdicts, as too few cases were reviewed.")
    if untried := [label for label, own in scores.items() if own.before is None]:
        console().print(f"Too few posts with or without them, so unchanged: {', '.join(untried)}.")


def show_agreement(found: Agreement, limit: int) -> None:
    out, coders = console(), [f"{name} ({posts:,} posts)" for name, posts in found.coders.items()]
    out.print(escape_controls(f"Coded blind by {', '.join(coders)}."))
    labels = ({PROPAGANDA: found.propaganda} if found.propaganda else {}) | found.labels
    tables: dict[str, dict[str, Reliability]] = {"Between the coders": {**labels}}
    for coder in found.coders:
        tables[f"{coder} against the model"] = {x: labels[x].against_model[coder] for x in labels}
    for title, rows in tables.items():
        if any(own.posts for own in rows.values()):
            out.print(escape_controls(f"\n{title}:"))
            _show_reliability(rows)
    out.print(f"Cases are posts that either side gave the label. * Under {ENOUGH_CASES}: few.")
    if not any(own.posts for own in labels.values()):
        out.print("No post has been coded by two people.")
    unsettled = [each for each in found.disagreements if each.settled is None]
    out.print(f"\nDisagreements: {len(found.disagreements):,}. Unsettled: {len(unsettled):,}.")
    for each in unsettled[:limit]:
        text = " ".join(each.text[:100].split())
        out.print(escape_controls(f"{each.id}  {each.label}  {votes(each.codes)}\n  {text}"))
    if unsettled:
        out.print("To settle them, open the run with `diplolens trace` and press d.")


def _show_reliability(rows: dict[str, Reliability]) -> None:
    table = plain_table("Label", "Posts", "Cases", "Alpha (95%)", "Kappa (95%)")
    table.columns[0].overflow = "fold"
    for column in table.columns[1:]:
        column.no_wrap = True
    for label, own in rows.items():
        if own.cases:
            alpha = _coefficient(own.alpha, own.alpha_interval)
            kappa = _coefficient(own.kappa, own.kappa_interval)
            cases = f"{own.cases:,}{' *' * (own.cases < ENOUGH_CASES)}"
            table.add_row(label, f"{own.posts:,}", cases, alpha, kappa)
    console().print(table)
    if absent := [label for label, own in rows.items() if own.posts and not own.cases]:
        console().print(f"Undefined, with no case: {', '.join(absent)}.")


def _coefficient(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None or interval is None:
        return "undefined"
    return f"{value:.2f} ({interval[0]:.2f} to {interval[1]:.2f})"


def show_standings(standings: list[Standing], as_json: bool) -> None:
    if as_json:
        print_json(standings)
        return
    table = plain_table("System", "Task", "Score (95%)", "Less the first (95%)", "Time", "Cost")
    table.columns[0].overflow = "fold"
    for s in standings:
        table.add_row(
            escape_controls(s.name) + f"\n({s.unlabelled:,} unlabelled)" * bool(s.unlabelled),
            "\n".join(f"{task} {HEADLINES[task]}" for task in s.scores),
            "\n".join(score.shown() for score in s.scores.values()),
            "\n".join(s.gains[task].shown("+") if task in s.gains else "" for task in s.scores),
            "" if s.seconds is None else duration(s.seconds),
            "" if s.cost is None else money(s.cost),
        )
    for column in table.columns[1:]:
        column.no_wrap = True
    scored = ", ".join(s.scored for s in standings)
    console().print(escape_controls(f"Scoring {scored} against {standings[0].against}."))
    console().print(f"{standings[0].posts:,} gold posts. An unlabelled one counts as wrong.")
    (console() if console().is_terminal else Console(markup=False, width=200)).print(table)


def show_trials(trials: list[Trial]) -> None:
    table = plain_table("Batch", "Decay", "Rate", "Held-out loss")
    for size, decay, rate, loss in sorted(trials, key=lambda trial: trial.held_out_loss):
        table.add_row(str(size), f"{decay:g}", f"{rate:g}", f"{loss:.4f}")
    console().print(table)


def show_studies(studies: dict[str, Study]) -> None:
    for language, study in studies.items():
        console().print(f"{language}: {study.trained_on:,} posts, and {study.held_out:,} held out.")
        runs = plain_table("Run", "F1 of propaganda", "Deviation over seeds")
        curve = {f"plain, {share} of the posts": spread for share, spread in study.curve.items()}
        for name, (mean, deviation) in (study.runs | curve).items():
            runs.add_row(name, f"{mean:.3f}", f"{deviation:.3f}")
        added = plain_table("Added", "Posts", "Accounts", "Already known", "Divergence of terms")
        for name, own in study.additions.items():
            divergence = "" if own.divergence is None else f"{own.divergence:.3f} bits"
            counts = own.posts, own.accounts, own.shared_accounts
            added.add_row(name, *map(str, counts), divergence)
        console().print(runs, added)
