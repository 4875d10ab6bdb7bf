"""Giving one label to several of the listed posts at once, or taking it from them."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, SelectionList, Static

from diplolens.codebook.schema import Codebook
from diplolens.debugger import views
from diplolens.errors import DiplolensError
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.reviews import Code, Marks

_MOST_POSTS = 200


def corrections(codebook: Codebook, listed: list[Entry]) -> dict[str, tuple[str, str]]:
    """By its title, each pair of a label and a decision that applies to some listed post."""
    applying = {label for labels in {entry.applying for entry in listed} for label in labels}
    return {
        f"{decision:8}{views.title(label)}": (label.id, decision)
        for label in codebook.labels
        if label.id in applying
        for decision in ("yes", "no", *["leaning"] * (label in codebook.narratives))
    }


class TogetherScreen(Screen[None]):
    AUTO_FOCUS = "SelectionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", "Save the ticked", priority=True),
        Binding("space", "tick", "Tick", priority=True),
        Binding("a", "tick_above", "Tick down to here"),
        Binding("escape", "dismiss", "Cancel"),
    ]

    def __init__(
        self, catalogue: Catalogue, listed: list[Entry], coder: str, label: str, decision: str
    ) -> None:
        super().__init__()
        self._catalogue, self._coder = catalogue, coder
        self._label, self._decision = label, decision
        posts = {entry.post: entry for entry in listed if label in entry.applying}
        self._entries = [*posts.values()][:_MOST_POSTS]
        self._list = SelectionList[int](
            *((views.text(self._line(entry)), n) for n, entry in enumerate(self._entries)),
            compact=True,
        )

    def _line(self, entry: Entry) -> str:
        now = self._catalogue.final(entry)[0].decision(self._label)
        return f"now {now:8}{' '.join(entry.text[:400].split())}"

    def compose(self) -> ComposeResult:
        task = f"Tick the posts for which {self._label} is {self._decision}, as {self._coder}."
        yield Static(views.text(task), id="status")
        yield self._list
        yield VerticalScroll(Static(id="post"), id="reviewed")
        yield Footer()

    def on_selection_list_selection_highlighted(
        self, event: SelectionList.SelectionHighlighted[int]
    ) -> None:
        shown = views.text(self._entries[event.selection_index].text)
        self.query_one("#post", Static).update(shown)

    def action_tick(self) -> None:
        self._list.action_select()

    def action_tick_above(self) -> None:
        for index in range((self._list.highlighted or 0) + 1):
            self._list.select(index)

    def action_save(self) -> None:
        if not (codes := [self._code(self._entries[n]) for n in self._list.selected]):
            self.app.notify("Tick some posts with Space first.", severity="warning")
            return
        try:
            self._catalogue.run.reviews.save_all(codes)
        except DiplolensError as error:
            self.app.notify(f"Nothing was saved. {error}", severity="error", markup=False)
            return
        self.app.notify(f"Saved {self._label} as {self._decision} for {len(codes)} posts.")
        self.dismiss()

    def _code(self, entry: Entry) -> Code:
        """The coder's earlier code for the post, with this one label decided."""
        earlier = self._catalogue.run.reviews.code(entry.post, self._coder, "assisted")
        decisions = {x: earlier.marks.decision(x) for x in earlier.judged} if earlier else {}
        decisions[self._label] = self._decision
        marks = Marks.decided(decisions)
        return Code(entry.post, self._coder, "assisted", marks, frozenset(decisions))
