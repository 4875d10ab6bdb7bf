"""The parts of a trace, drawn for a terminal. A post's text is never read as markup."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from diplolens.codebook.schema import PROPAGANDA, Codebook, Label, folded
from diplolens.runs.diff import Change
from diplolens.runs.store.calls import StoredCall
from diplolens.runs.store.results import Result
from diplolens.runs.store.run import Trace
from diplolens.signals.trace import Signal, Step, Word
from diplolens.terminal import escape_controls

_COLOURS = ("#ffd166", "#8ecae6", "#f4a3c0", "#a7e3a1", "#c9b6f2", "#f7b28b")
_BAR = 6
_FAINTEST = 0.05
_NEAR = 0.1
"""A label that was not given has its signals shown from this probability on."""


def text(words: object, style: str = "") -> Text:
    return Text(escape_controls(str(words)), style)


def title(label: Label) -> str:
    return label.name if folded(label.id) == folded(label.name) else f"{label.id}: {label.name}"


def votes(codes: Mapping[str, bool]) -> str:
    """Such as "yes: Ana; no: Ben, Chen"."""
    yes, no = (", ".join(c for c in codes if codes[c] is side) for side in (True, False))
    return f"yes: {yes}; no: {no}"


def _colours(result: Result) -> dict[str, str]:
    labels = [evidence["label"] for evidence in result.get("evidence", ())]
    return {label: _COLOURS[n % len(_COLOURS)] for n, label in enumerate(labels)}


def heading(result: Result) -> Text:
    about = [
        result.get("actor") or result.get("actor_name") or "no actor",
        result.get("language"),
        result.get("account"),
    ]
    about += [result.get("time"), "repost" * result["repost"]]
    return Text.assemble(
        text(result["id"], "bold"), text("  " + "  ".join(filter(None, about)), "dim")
    )


def marked(result: Result) -> Text:
    """The post, with each label's quote in that label's colour. Where two meet, the shorter."""
    shown, colours = text(result["text"]), _colours(result)
    for passage in result.get("passages", ()):
        if labels := passage["techniques"] + passage["narratives"]:
            colour = next(filter(None, map(colours.get, labels)), "")
            shown.stylize(f"underline {colour}", passage["start"], passage["end"])
    quotes = sorted(result.get("evidence", []), key=lambda e: e["end"] - e["start"])
    for quote in reversed(quotes):
        shown.stylize(f"#111111 on {colours[quote['label']]}", quote["start"], quote["end"])
    return shown


def chips(result: Result) -> Text:
    if result["status"] != "ok":
        return text(f"{result['status']}: {result['error']}", "red")
    colours, chances, line = _colours(result), result["probabilities"], Text()
    for label in (*result["techniques"], *result["narratives"], *result["leaning"]):
        leaning = "~" * (label in result["leaning"])
        style = f"#111111 on {colours[label]}" if label in colours else "reverse"
        line.append(f"\xa0{leaning}{label}\xa0{chances[label]:.2f}\xa0", style).append(" ")
    if not line:
        line.append("propaganda " if result["propaganda"] else "no labels ", "dim")
    if review := result.get("review"):
        line.append(f"✓ {review}", "green")
    return line


def _bar(weight: float) -> Text:
    size = min(_BAR, round(abs(weight) * 2))
    left, right = ("█" * size * side for side in (weight < 0, weight > 0))
    return Text.assemble((left.rjust(_BAR), "red"), ("│", "dim"), (right.ljust(_BAR), "green"))


def signal_table(signals: Iterable[Signal], *, labels: bool = False) -> Table:
    table = Table.grid(padding=(0, 1), expand=True)
    table.add_column(ratio=1, overflow="fold")
    for s in signals:
        table.add_row(
            text(f"  {f'{s.label}: ' * labels}{s.source}"),
            "unknown" if s.probability is None else f"p {s.probability:.2f}",
            f" weight {s.weight:+.2f}",
            _bar(s.weight),
        )
    return table


def why(trace: Trace, codebook: Codebook) -> Iterator[RenderableType]:
    """Label by label, the given ones first: each signal, and what was not asked."""
    chances: Mapping[str, float] = trace.result.get("probabilities", {})
    labels, colours = {x.id: x for x in codebook.labels}, _colours(trace.result)
    quotes = {e["label"]: e["quote"] for e in trace.result.get("evidence", ())}
    steps, remote = {step.label: step for step in trace.steps}, []
    for label in sorted(chances, key=lambda x: (trace.decision(x) == "no", -chances[x])):
        decision = trace.decision(label)
        if decision == "no" and chances[label] < _NEAR and label != PROPAGANDA:
            remote.append(f"{label}\xa0{chances[label]:.2f}")
            continue
        name = labels[label].name if label in labels else label
        style = f"bold {colours.get(label, '')}" if decision != "no" else "bold dim"
        yield Text.assemble(
            (label, style),
            f"  {decision}, p {chances[label]:.2f}  ",
            text("" if folded(name) == folded(label) else name, "dim"),
        )
        if label in quotes:
            yield text(f"  “{' '.join(quotes[label].split())}”", "italic")
        own = {s.source for s in steps[label].signals} if label in steps else set()
        signals = trace.signals(label)
        yield signal_table(s for s in signals if abs(s.weight) >= _FAINTEST or s.source in own)
        if share := trace.result.get("passage_shares", {}).get(label):
            yield text(f"  in {share:.0%} of the passages", "dim")
        if words := trace.words(label):
            yield _words("words", words)
        if label in steps and not steps[label].signals:
            yield text(f"  {_note(steps[label])}", "dim")
    if remote:
        yield text(f"\nFar from a label: {', '.join(remote)}", "dim")


def _words(heading: str, words: Iterable[Word]) -> Text:
    return text(
        f"  {heading}: " + ", ".join(f"“{w.text}”\xa0{w.weight:+.1f}" for w in words), "dim"
    )


def _note(step: Step) -> str:
    return step.note + ("" if step.chance is None else f" (chance {step.chance:.0%})")


def steps(shown: Iterable[Step], codebook: Codebook | None = None) -> Iterator[RenderableType]:
    """With the codebook, also the questions that were not asked."""
    questions = {x.id: x.checklist for x in codebook.labels} if codebook else {}
    for step in shown:
        yield Text.assemble((step.agent, "bold"), text(f": {_note(step)}"))
        if step.signals:
            yield signal_table(
                step.signals, labels=any(s.label != step.label for s in step.signals)
            )
            for label, words in groupby(step.words, lambda word: word.label):
                yield _words(f"{label}, words", words)
        elif step.label and not step.calls:
            yield from (text(f"  {question}", "dim") for question in questions.get(step.label, ()))


def calls(trace: Trace) -> Iterator[RenderableType]:
    if not trace.calls:
        yield text("No model was called for this post.", "dim")
    for call in trace.calls:
        yield from _call(call)


def _call(call: StoredCall) -> Iterator[RenderableType]:
    usage = call.usage
    cost = f", ${usage.cost:.5f}" if usage.cost else ""
    yield text(f"Call {call.id} to {call.model}", "bold")
    yield text(
        f"{usage.input_tokens:,} tokens in ({usage.cached_tokens:,} cached), "
        f"{usage.output_tokens:,} out, {usage.seconds:.2f} s{cost}"
    )
    if call.error:
        yield text(f"Failed: {call.error}", "red")
    yield text("Reply", "bold cyan")
    read = "No words: each answer was read from the logits, and is under Steps."
    yield text(call.reply) if call.reply or call.error else text(read, "dim")
    yield text("Prompt", "bold cyan")
    yield from (text(piece, "" if n else "dim") for n, piece in enumerate(call.prompt))
    yield Text()


def changes(found: Iterable[Change]) -> Iterator[Text]:
    for change in found:
        style = {"yes": "green", "no": "red"}.get(change.after or "", "yellow")
        line = text(
            f"  {change.subject}: {change.before or 'none'} → {change.after or 'none'}", style
        )
        if change.subject == "text":
            line = text("  its text changed", style)
        if any(p is not None for p in change.probabilities):
            line.append("  (p {} → {})".format(*(_number(p, ".2f") for p in change.probabilities)))
        yield line
        for cause in change.causes:
            of = f" ({cause.label})" * (cause.label != change.subject)
            weights = f"{_number(cause.before, '+.2f')} → {_number(cause.after, '+.2f')}"
            yield text(f"    {cause.source}{of}: weight {weights}", "dim")


def _number(value: float | None, form: str) -> str:
    return "none" if value is None else format(value, form)
