"""Showing a run: its estimate, its results and its closing summary."""

import io
import sys
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from diplolens.errors import DiplolensError
from diplolens.posts.writers.formats import WRITERS
from diplolens.runs.store.calls import Usage
from diplolens.runs.store.run import PassageRun, Run
from diplolens.runs.store.summary import Summary
from diplolens.terminal import escape_controls, say

if TYPE_CHECKING:
    from diplolens.posts.readers.record import Layout
    from diplolens.runs.estimating import Estimate
    from diplolens.settings import Settings

_BINARY = ("xlsx", "parquet")
_DEAR = 5.0
"""Dollars."""
_ACCOUNTS_SHOWN = 10


def check_printable(output: Path | None, format: str | None) -> None:
    if output is None and format is not None and (format not in WRITERS or format in _BINARY):
        choices = ", ".join(name for name in WRITERS if name not in _BINARY)
        raise DiplolensError(f"Without -o, the format is one of {choices}.")


def print_results(path: Path, format: str | None, *, passages: bool = False) -> None:
    """For a person, a readable list. For a pipe, JSONL."""
    check_printable(None, format)
    with (PassageRun if passages else Run).open(path) as run:
        if not sys.stdout.isatty():
            WRITERS[format or "jsonl"](run, sys.stdout.buffer)
            sys.stdout.buffer.flush()
        elif format:
            WRITERS[format](run, written := io.BytesIO())
            print(escape_controls(written.getvalue().decode("utf-8-sig")))
        else:
            from diplolens.cli.traces import console, verdict_lines

            for result in run.results():
                console().print(*verdict_lines(result), "", sep="\n")


def money(dollars: float | None) -> str:
    if dollars is None:
        return "at a price that is not known"
    return "free" if not dollars else f"${dollars:,.2f}" if dollars >= 0.1 else f"${dollars:.4f}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else str(timedelta(seconds=round(seconds)))


def confirm_cost(
    inputs: list[Path],
    output: Path | None,
    run: Path | None,
    settings: Settings,
    layout: Layout,
) -> None:
    """Say that a run may be dear, and in a terminal ask first. A cost limit is an answer too."""
    if settings.max_cost is not None and "max_cost" not in settings.unchosen:
        return
    from diplolens.runs.forecast import forecast
    from diplolens.runs.labelling import default_run

    dollars = forecast(inputs, run or default_run(inputs, output), settings, layout)
    if dollars <= _DEAR:
        return
    say(
        f"This run may cost about {money(dollars)}: less with a prompt cache, more if the model "
        "thinks. --max-cost sets a limit."
    )
    if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
        typer.confirm("Go on?", abort=True, err=True)


def show_estimate(estimate: Estimate) -> None:
    print(f"Posts:    {estimate.posts:,} distinct")
    print(f"Requests: about {estimate.requests:,}")
    print(f"Tokens:   about {estimate.input_tokens:,} in and {estimate.output_tokens:,} out")
    print(f"Cost:     {money(estimate.cost)}")
    print(f"Time:     roughly {duration(estimate.seconds)}")


def _show_guesses(summary: Summary) -> None:
    if summary.guessed_alone:
        say(
            f"Rows with no actor and no account: {summary.guessed_alone:,}. One text seldom shows "
            "its actor, so many get no narratives. If you know it, give --actor."
        )
    if not summary.guessed:
        return
    say(f"Accounts whose actor was guessed: {len(summary.guessed):,}.")
    for actor in dict.fromkeys(account.actor for account in summary.guessed):
        own = [f"{a.account[:40]} ({a.rows:,})" for a in summary.guessed if a.actor == actor]
        more = f" and {len(own) - _ACCOUNTS_SHOWN:,} more" if len(own) > _ACCOUNTS_SHOWN else ""
        say(f"  {actor or 'No actor'}: {', '.join(own[:_ACCOUNTS_SHOWN])}{more}")
    if path := summary.accounts_list:
        say(f"To correct them, edit {path} and give it with --accounts.")


def show_usage(usage: Usage) -> None:
    if usage.requests:
        writes = usage.cache_write_tokens
        written = f", {writes:,} written to the cache" if writes else ""
        tokens = f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached{written})"
        tokens += f", {usage.output_tokens:,} out"
        say(f"Model use: {usage.requests:,} requests, {tokens}, {money(usage.cost)}.")


def show_summary(summary: Summary, output: Path | None) -> None:
    s = summary
    left_out = f" ({s.left_out:,} of them reposts)" if s.left_out else ""
    counts = f"{s.ok:,} labelled, {s.failed:,} failed, {s.skipped:,} skipped{left_out}"
    say(f"{s.rows:,} rows: {counts}.")
    for problem in s.problems:
        say(f"  {problem}")
    if s.ok:
        commonest = ", ".join(f"{label} {count:,}" for label, count in s.labels.most_common(6))
        say(
            f"Propaganda: {s.propaganda:,} ({s.propaganda / s.ok:.0%}). "
            f"Commonest labels: {commonest or 'none'}."
        )
    if s.unknown_countries:
        names = ", ".join(
            f"{name[:40]} ({count:,})" for name, count in s.unknown_countries.most_common(5)
        )
        say(f"No narratives for rows whose actor is not in the codebook: {names}.")
    _show_guesses(s)
    if s.unmeasured_language:
        say(f"Rows in a language on which accuracy was not measured: {s.unmeasured_language:,}.")
    say(
        f"Worked on {s.worked_out:,} distinct posts in {duration(s.seconds)}. "
        f"The labels rest on {s.asked:,} LLM questions."
    )
    show_usage(s.usage)
    say(f"{f'Labels: {output}. ' if output else ''}Run file: {s.run}.")
    if s.over_budget:
        say("Stopped at the cost limit. Raise --max-cost, and run the command again to go on.")
    elif s.failed:
        say("Run the same command again to retry only the posts that failed.")
