"""Showing one post's verdict, and the steps that led to it."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from rich.console import Console, Group
from rich.text import Text

from diplolens.debugger import views
from diplolens.runs.diff import Diff
from diplolens.runs.store.results import Result
from diplolens.runs.store.run import Trace
from diplolens.terminal import escape_controls, print_json

if TYPE_CHECKING:
    from diplolens.runs.similar import SimilarPost

_SHOWN = 600
"""Characters of a similar post."""


@cache
def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def verdict_lines(result: Result) -> Iterator[Text]:
    about = (
        result["id"],
        result.get("actor") or result.get("actor_name") or "no actor",
        result.get("language"),
    )
    yield Text(escape_controls("  ".join(filter(None, about))), "bold")
    passages = result.get("passages")
    yield Text(f"{len(passages)} passages" if passages else escape_controls(result["text"]))
    if result["status"] != "ok":
        yield Text(escape_controls(f"  {result['status']}: {result['error']}"), "red")
        return
    chances = result["probabilities"]
    if result["propaganda"] is not None:
        verdict = "propaganda" if result["propaganda"] else "not propaganda"
        yield Text.assemble((f"  {verdict}", "cyan"), f" (p = {chances['propaganda']:.2f})")
    quotes = {e["label"]: escape_controls(" ".join(e["quote"].split())) for e in result["evidence"]}
    for label in (*result["techniques"], *result["narratives"], *result["leaning"]):
        quote = f"“{quotes[label]}”" if label in quotes else ""
        name = f"  {label}, leaning" if label in result["leaning"] else f"  {label}"
        share = f", {result['passage_shares'][label]:.0%} of them" if passages else ""
        yield Text.assemble((name, "cyan"), f" (p = {chances[label]:.2f}{share}) ", (quote, "dim"))


def show(trace: Trace, *, as_json: bool) -> None:
    if as_json:
        steps = [
            {
                **step._asdict(),
                "signals": [{**s._asdict(), "probability": s.probability} for s in step.signals],
                "words": [word._asdict() for word in step.words],
            }
            for step in trace.steps
        ]
        print_json({**trace.result, "steps": steps, "calls": trace.calls})
        return
    console().print(*verdict_lines(trace.result), "", sep="\n")
    console().print(Group(*views.steps(trace.steps)), "", width=min(console().width, 90))


def show_similar(posts: Iterable[SimilarPost]) -> None:
    for post in posts:
        about = [f"{post.similarity:.2f}", post.actor, *post.techniques, *post.narratives]
        about += [f"and {len(post.copies):,} with the same text"] * bool(post.copies)
        details = views.text("  ".join(filter(None, about)), "cyan")
        shown = " ".join(post.text[:_SHOWN].split()) + "…" * (len(post.text) > _SHOWN)
        console().print(Text.assemble(views.text(post.id, "bold"), "  ", details), soft_wrap=True)
        console().print(views.text(shown), "", sep="\n")


def show_diff(diff: Diff, *, as_json: bool) -> None:
    if as_json:
        print_json({**vars(diff), "gained": dict(diff.gained), "lost": dict(diff.lost)})
        return
    lines = [views.text(f"{name}: {old} → {new}") for name, (old, new) in diff.settings.items()]
    counts = f"{diff.changed:,} of {diff.compared:,} posts differ in the models' labels."
    if diff.only_first or diff.only_second:
        counts += (
            f" Only in the first: {diff.only_first:,}. Only in the second: {diff.only_second:,}."
        )
    lines.append(Text(counts, "bold"))
    if reviews := diff.reviews_differ:
        lines.append(Text(f"Reviews are not counted in that. They differ on {reviews:,} posts."))
    for label, _ in (diff.gained + diff.lost).most_common():
        lines.append(Text(f"  {label}: {diff.gained[label]:,} gained, {diff.lost[label]:,} lost"))
    for post in diff.posts:
        heading = Text.assemble("\n", views.text(post.id, "bold"), "  ", views.text(post.text))
        lines += [heading, *views.changes(post.changes)]
    if hidden := diff.changed - len(diff.posts):
        lines.append(Text(f"\n{hidden:,} more are not shown: give --limit, or --json."))
    console().print(Group(*lines))
