"""Coding, correcting or settling labels, one post at a time."""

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
from diplolens.debugger.filters import least_certain
from diplolens.debugger.review_modes import UNDECIDED, Assisted, Blind, Mode, Settling
from diplolens.errors import DiplolensError
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.orders import latest_order
from diplolens.runs.store.reviews import Marks, disputes

_KEYS = "1234567890" + string.ascii_letters
_STYLES = {"yes": "bold green", "leaning": "cyan", "no": "dim", UNDECIDED: "bold red"}


def review_of(order: str, catalogue: Catalogue, listed: list[Entry], coder: str) -> ReviewScreen:
    """The screen for the random sample, the disputed posts, or the listed ones in either order."""
    if order == "random":
        return ReviewScreen(
            Blind(catalogue, coder, "A random sample, blind"), latest_order(catalogue)
        )
    if order == "disputed":
        codes = catalogue.run.reviews.codes
        disputed = {e.post: e for e in catalogue.entries if disputes(codes.get(e.post, ()))}
        mode = Settling(catalogue, coder, "Disagreements")
        return ReviewScreen(mode, sorted(disputed.values(), key=mode.is_done), revisit=True)
    if order == "uncertain":
        return ReviewScreen(
            Assisted(catalogue, coder, "Least certain first"), least_certain(listed)
        )
    labelled = [entry for entry in listed if entry.status == "ok"]
    return ReviewScreen(Assisted(catalogue, coder, "As listed"), labelled, revisit=True)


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

    def __init__(self, mode: Mode, queue: list[Entry], *, revisit: bool = False) -> None:
        """With `revisit`, the first post is opened even if it is done."""
        super().__init__()
        self._mode, self._queue, self._revisit = mode, queue, revisit
        self._index, self._decisions = 0, dict[str, str]()
        self._run = mode.catalogue.run

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield VerticalScroll(Static(id="post"), id="reviewed")
        yield OptionList(compact=True)
        yield Static(id="definition")
        yield Footer()

    def on_mount(self) -> None:
        if self._revisit and self._queue:
            self._open(0)
        else:
            self._open_next(0)

    @property
    def _entry(self) -> Entry:
        return self._queue[self._index]

    def _open_next(self, start: int) -> None:
        rest = range(start, len(self._queue))
        index = next((n for n in rest if not self._mode.is_done(self._queue[n])), None)
        if index is None:
            self.app.notify("There is nothing more to review.")
            self.dismiss()
        else:
            self._open(index)

    def _open(self, index: int) -> None:
        self._index, mode = index, self._mode
        start, self._result = (
            mode.start(self._entry),
            self._run.trace_at(self._entry.position).result,
        )
        self._labels = [label for label in self._run.codebook.labels if label.id in start]
        self._decisions = {label.id: start[label.id] for label in self._labels}
        progress = f"post {index + 1:,} of {len(self._queue):,}, as {mode.coder}"
        status = views.text(f"{mode.title}: {progress}. A label's key changes it.")
        self.query_one("#status", Static).update(status)
        self.query_one("#post", Static).update(Group(*mode.post(self._result)))
        self._draw(0)

    def _draw(self, highlighted: int) -> None:
        lines = []
        for n, label in enumerate(self._labels):
            now = self._decisions[label.id]
            before, after = self._mode.beside(self._entry, self._result, label.id, now)
            key, name = (f"{_KEYS[n : n + 1]:2}", "bold yellow"), views.text(views.title(label))
            lines.append(Text.assemble(key, (f"{now:8}", _STYLES[now]), before, name, after))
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
        after_yes = "leaning" if label in self._run.codebook.narratives else "no"
        following = {"yes": after_yes, "leaning": "no"}
        self._decisions[label.id] = following.get(self._decisions[label.id], "yes")
        self._draw(index)

    def action_save(self) -> None:
        if UNDECIDED in self._decisions.values():
            self.app.notify(f"Decide each label marked {UNDECIDED} first.", severity="warning")
        elif self._store(Marks.decided(self._decisions)):
            if self._mode.kind == "assisted" and disputes(
                self._run.reviews.codes[self._entry.post]
            ):
                self.app.notify("Coders differ on that post. In the list, d settles it.")
            self._open_next(self._index + 1)

    def _store(self, marks: Marks | None) -> bool:
        mode = self._mode
        try:
            self._run.reviews.save(self._entry.post, marks, self._decisions, mode.coder, mode.kind)
        except DiplolensError as error:
            self.app.notify(f"The review was not saved. {error}", severity="error", markup=False)
            return False
        return True

    def action_withdraw(self) -> None:
        self._store(None)
        self._open(self._index)

    def action_step(self, by: int) -> None:
        if by > 0 and not self._mode.may_skip and not self._mode.is_done(self._entry):
            self.app.notify("A sample stays random only if no post is skipped.", severity="warning")
        else:
            self._open(max(0, min(self._index + by, len(self._queue) - 1)))
