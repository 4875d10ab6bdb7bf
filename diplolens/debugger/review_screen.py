"""Accepting or correcting labels, one post at a time."""

import string
from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.events import Key
from textual.screen import Screen
from textual.widgets import Footer, OptionList, Static

from diplolens.debugger import views
from diplolens.errors import DiplolensError
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.reviews import Marks

_KEYS = "1234567890" + string.ascii_letters
_ORDERS = {"random": "A random sample", "uncertain": "Least certain first", "listed": "As listed"}


class ReviewScreen(Screen[None]):
    AUTO_FOCUS = "OptionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", "Save, next", priority=True),
        Binding("space", "toggle_highlighted", "Change"),
        Binding("left", "step(-1)", "Back", priority=True),
        Binding("right", "step(1)", "Skip", priority=True),
        Binding("delete", "withdraw", "Withdraw"),
        Binding("escape", "dismiss", "Done"),
    ]

    def __init__(self, catalogue: Catalogue, queue: list[Entry], order: str) -> None:
        super().__init__()
        self._catalogue, self._queue, self._order = catalogue, queue, order
        self._index, self._marks = 0, Marks()
        self._codebook = catalogue.run.codebook

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield VerticalScroll(Static(id="post"), id="reviewed")
        yield OptionList(compact=True)
        yield Static(id="definition")
        yield Footer()

    def on_mount(self) -> None:
        if self._order == "listed" and self._queue:
            self._open(0)
        else:
            self._open_next(0)

    @property
    def _entry(self) -> Entry:
        return self._queue[self._index]

    def _open_next(self, start: int) -> None:
        rest = range(start, len(self._queue))
        index = next((n for n in rest if not self._catalogue.is_reviewed(self._queue[n])), None)
        if index is None:
            self.app.notify("There is nothing more to review.")
            self.dismiss()
        else:
            self._open(index)

    def _open(self, index: int) -> None:
        self._index, run = index, self._catalogue.run
        self._marks = self._catalogue.final(self._entry)[0]
        self._result = run.trace_at(self._entry.position).result
        self._labels = [x for x in self._codebook.labels if x.id in self._entry.applying]
        order = _ORDERS[self._order]
        progress = f"post {index + 1:,} of {len(self._queue):,}, {len(run.reviews):,} reviewed"
        self.query_one("#status", Static).update(f"{order}: {progress}. A label's key changes it.")
        post = Group(
            views.heading(self._result), views.marked(self._result), views.chips(self._result)
        )
        self.query_one("#post", Static).update(post)
        self._draw(0)

    def _draw(self, highlighted: int) -> None:
        lines = []
        for n, label in enumerate(self._labels):
            now, model = (marks.decision(label.id) for marks in (self._marks, self._entry.model))
            line = Text.assemble(
                (f"{_KEYS[n : n + 1]:2}", "bold yellow"),
                (f"{now:8}", {"yes": "bold green", "leaning": "cyan", "no": "dim"}[now]),
                (f"{self._result['probabilities'][label.id]:.2f}  ", "dim"),
                views.text(views.title(label)),
                (f"  (was {model})" * (now != model), "yellow"),
            )
            lines.append(line)
        self.query_one(OptionList).set_options(lines).highlighted = highlighted

    def on_option_list_option_highlighted(self, event: OptionList.OptionHighlighted) -> None:
        described = self._labels[event.option_index : event.option_index + 1]
        self.query_one("#definition", Static).update(
            views.text("".join(x.description for x in described))
        )

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._toggle(event.option_index)

    def on_key(self, event: Key) -> None:
        if event.character and 0 <= (index := _KEYS.find(event.character)) < len(self._labels):
            event.stop()
            self._toggle(index)

    def action_toggle_highlighted(self) -> None:
        self.query_one(OptionList).action_select()

    def _toggle(self, index: int) -> None:
        """From no to yes, then for a narrative to leaning, and back to no."""
        label = self._labels[index]
        own, (yes, leaning) = {label.id}, self._marks
        if label.id in leaning:
            self._marks = Marks(yes, leaning - own)
        elif label.id in yes and label in self._codebook.narratives:
            self._marks = Marks(yes - own, leaning | own)
        else:
            self._marks = Marks(yes ^ own, leaning)
        self._draw(index)

    def action_save(self) -> None:
        if self._store(self._marks):
            self._open_next(self._index + 1)

    def _store(self, marks: Marks | None) -> bool:
        try:
            self._catalogue.run.reviews.save(self._entry.post, marks, (x.id for x in self._labels))
        except DiplolensError as error:
            self.app.notify(f"The review was not saved. {error}", severity="error", markup=False)
            return False
        return True

    def action_withdraw(self) -> None:
        self._store(None)
        self._open(self._index)

    def action_step(self, by: int) -> None:
        if by > 0 and self._order == "random" and not self._catalogue.is_reviewed(self._entry):
            self.app.notify("A sample stays random only if no post is skipped.", severity="warning")
        else:
            self._open(max(0, min(self._index + by, len(self._queue) - 1)))
