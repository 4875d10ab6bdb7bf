"""Showing one post's verdict, and the steps that led to it."""

from collections.abc import Iterator
from functools import cache

from rich.console import Console
from rich.table import Table
from rich.text import Text

from diplolens.cli.terminal import harmless, print_json
from diplolens.runs.run import Result, Trace


@cache
def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def verdict_lines(result: Result) -> Iterator[Text]:
    about = (result["id"], result.get("actor") or "no actor", result.get("language"))
    yield Text(harmless("  ".join(filter(None, about))), "bold")
    yield Text(harmless(result["text"]))
    if result["status"] != "ok":
        yield Text(harmless(f"  {result['status']}: {result['error']}"), "red")
        return
    chances = result["probabilities"]
    if result["propaganda"] is not None:
        verdict = "propaganda" if result["propaganda"] else "not propaganda"
        yield Text.assemble((f"  {verdict}", "cyan"), f" (p = {chances['propaganda']:.2f})")
    for evidence in result["evidence"]:
        label, quote = evidence["label"], harmless(" ".join(evidence["quote"].split()))
        name = f"  {label}, leaning" if label in result["leaning"] else f"  {label}"
        yield Text.assemble((name, "cyan"), f" (p = {chances[label]:.2f}) ", (f"“{quote}”", "dim"))


def show(trace: Trace, *, as_json: bool) -> None:
    if as_json:
        steps = [
            {
                **step._asdict(),
                "signals": [{**s._asdict(), "probability": s.probability} for s in step.signals],
            }
            for step in trace.steps
        ]
        print_json({**trace.result, "steps": steps, "calls": trace.calls})
        return
    console().print(*verdict_lines(trace.result), "", sep="\n")
    for step in trace.steps:
        chance = "" if step.chance is None else f" (chance {step.chance:.0%})"
        console().print(Text.assemble((step.agent, "bold"), f": {step.note}{chance}"))
        table = Table.grid(padding=(0, 2))
        for s in step.signals:
            probability = "unknown" if s.probability is None else f"p {s.probability:.2f}"
            table.add_row(
                f"  {s.label}", harmless(s.source), probability, f"weight {s.weight:+.2f}"
            )
        if step.signals:
            console().print(table)
    console().print()
