"""Experimenting with one post. The graph runs on a thread, so that the keys keep working."""

import asyncio
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from dataclasses import replace
from typing import ClassVar

from rich.console import Group, RenderableType
from rich.rule import Rule
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Static

from diplolens.agents.screener import TRAINED_SOURCES
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import Codebook
from diplolens.debugger import views
from diplolens.debugger.dialogs import Choice, Notice, Question
from diplolens.debugger.filters import NO_ACTOR
from diplolens.debugger.lab import Changes, Lab, Stage
from diplolens.debugger.views import text
from diplolens.debugger.words import in_words
from diplolens.errors import DiplolensError
from diplolens.runs.diff import changes
from diplolens.runs.store.run import Trace
from diplolens.signals.trace import label_signals

_READY = "Experiment. Nothing here alters the run."
_SUREST = 0.999


class LabScreen(Screen[None]):
    AUTO_FOCUS = "#stages"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "advance(1)", "Step"),
        Binding("g", "advance(9)", "Go", show=False),
        Binding("a", "actor", "Actor"),
        Binding("s", "signal", "Signal"),
        Binding("r", "reword", "Reword"),
        Binding("m", "model", "Model"),
        Binding("w", "words", "Explain"),
        Binding("c", "calls", "Calls"),
        Binding("x", "reset", "Reset"),
        Binding("escape", "dismiss", "Back"),
    ]

    def __init__(self, lab: Lab, thread: Executor, trace: Trace, codebook: Codebook) -> None:
        super().__init__()
        self._lab, self._thread, self._codebook = lab, thread, codebook
        self._stored = self._latest = trace
        self._changes, self._busy = Changes(), False
        self._walk: Generator[Stage] | None = None
        self._stages: list[Stage] = []

    def compose(self) -> ComposeResult:
        yield Static(_READY, id="status")
        yield VerticalScroll(Static(id="post"), id="outcome")
        yield VerticalScroll(Static(id="log"), id="stages")
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._draw()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action == "dismiss" or not self._busy

    def _draw(self) -> None:
        made, result = self._changes, self._latest.result
        tried = [f"{made.actor} as the actor"] if made.actor else []
        tried += [f"{source} for {x} at {p:.3g}" for (x, source), p in made.signals.items()]
        tried += [f"“{old}” as “{new}”" for old, new in made.questions.items()]
        tried += [f"model {made.model}"] if made.model else []
        top: list[RenderableType] = [
            views.heading(result),
            views.marked(result),
            views.chips(result),
        ]
        if tried:
            top.append(text(f"With {'; '.join(tried)}", "yellow"))
        if self._latest is not self._stored:
            found = [*views.changes(changes(self._stored, self._latest))]
            top += found or [text("  The labels are the same as in the run.", "dim")]
        self.query_one("#post", Static).update(Group(*top))
        log: list[RenderableType] = [
            part
            for stage in reversed(self._stages)
            for part in (Rule(stage.name, style="dim"), *views.steps(stage.steps, self._codebook))
        ]
        hint = text(
            "n takes the post to the next agent, and g to the end. The latest comes first.", "dim"
        )
        self.query_one("#log", Static).update(Group(*log) if log else hint)

    async def _on_thread[Value](self, task: Callable[[], Value]) -> Value | None:
        status, self._busy = self.query_one("#status", Static), True
        status.update(
            "Working. A new model is first downloaded and calibrated, which takes minutes."
        )
        try:
            value = await asyncio.get_running_loop().run_in_executor(self._thread, task)
        except DiplolensError as error:
            status.update(text(error, "bold red"))
            return None
        finally:
            self._busy = False
            self.refresh_bindings()
        status.update(_READY)
        return value

    async def _advance(self, stages: int) -> None:
        if self._walk is None:
            self._walk, self._stages = self._lab.walk(self._stored, self._changes), []
        for _ in range(stages):
            if stage := await self._on_thread(self._walk.__next__):
                self._stages.append(stage)
                self._latest = stage.trace or self._latest
            self._draw()
            if stage is None or stage.trace:
                self._walk = None
                return

    async def _try(self, made: Changes) -> None:
        self._changes, self._walk, self._latest = made, None, self._stored
        await self._advance(9)

    @work
    async def action_advance(self, stages: int) -> None:
        await self._advance(stages)

    def action_reset(self) -> None:
        self._changes, self._walk, self._stages, self._latest = Changes(), None, [], self._stored
        self.query_one("#status", Static).update(_READY)
        self._draw()

    @work
    async def action_actor(self) -> None:
        names = {f"{a.id}  {a.name}": a.id for a in self._codebook.actors} | {NO_ACTOR: NO_ACTOR}
        if actor := await self.app.push_screen_wait(Choice("Take the actor to be", names)):
            await self._try(replace(self._changes, actor=actor))

    def _questions(self) -> list[tuple[str, str]]:
        labels = (
            *self._codebook.techniques,
            *self._codebook.narratives_of(self._latest.result.get("actor")),
        )
        return [(label.id, question) for label in labels for question in label.checklist]

    @work
    async def action_signal(self) -> None:
        signals = dict.fromkeys(self._questions(), "not asked")
        for signal in label_signals(self._latest.steps):
            key = signal.label, signal.source
            if key in signals or signal.source in (*TRAINED_SOURCES, RULING):
                signals[key] = (
                    "unknown" if signal.probability is None else f"p {signal.probability:.2f}"
                )
        choices = {
            f"{x}: {source} ({now})": (x, source) for (x, source), now in sorted(signals.items())
        }
        if not (chosen := await self.app.push_screen_wait(Choice("Override a signal", choices))):
            return
        if typed := await self.app.push_screen_wait(Question("Yes, no, or a probability")):
            if (chance := _probability(typed)) is None:
                self.notify("A probability is a number from 0 to 1.", severity="error")
            else:
                await self._try(
                    replace(self._changes, signals={**self._changes.signals, chosen: chance})
                )

    @work
    async def action_reword(self) -> None:
        choices = {f"{label}: {question}": question for label, question in self._questions()}
        if old := await self.app.push_screen_wait(Choice("Reword a question", choices)):
            wordings = self._changes.questions
            if new := await self.app.push_screen_wait(
                Question("Ask instead", wordings.get(old, old))
            ):
                await self._try(replace(self._changes, questions={**wordings, old: new}))

    @work
    async def action_model(self) -> None:
        title = "A GGUF path, hf:REPO[:FILE], provider:model or NAME@URL"
        if model := await self.app.push_screen_wait(Question(title)):
            await self._try(replace(self._changes, model=model))

    @work
    async def action_words(self) -> None:
        if said := await self._on_thread(lambda: self._lab.retell(self._latest, self._changes)):
            facts = "\n".join(in_words(self._latest, self._codebook))
            content = Group(
                text(said), text("\nA model wrote that, from these facts:", "bold"), text(facts)
            )
            self.app.push_screen(Notice("The adjudicator explains", content))

    def action_calls(self) -> None:
        self.app.push_screen(Notice("Model calls", Group(*views.calls(self._latest))))


def _probability(typed: str) -> float | None:
    try:
        chance = float({"yes": "1", "no": "0"}.get(typed.casefold(), typed.replace(",", ".")))
    except ValueError:
        return None
    return min(max(chance, 1 - _SUREST), _SUREST) if 0 <= chance <= 1 else None
