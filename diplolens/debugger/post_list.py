"""The list of posts. Only the lines on the screen are ever drawn, however long it is."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from diplolens.debugger.views import text
from diplolens.runs.store.catalogue import Entry
from diplolens.runs.store.reviews import Marks, Status


class PostList(ScrollView, can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", show=False),
        Binding("up,k", "move(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("home", "page(-1e9)", show=False),
        Binding("end", "page(1e9)", show=False),
    ]

    class Moved(Message):
        pass

    def __init__(self, final: Callable[[Entry], tuple[Marks, Status | None]]) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._cursor, self._final = 0, final

    @property
    def current(self) -> Entry | None:
        return self.entries[self._cursor] if self.entries else None

    def show(self, entries: list[Entry]) -> None:
        """The cursor stays on its row, if that is still listed."""
        at = self.current.position if self.current else None
        index = next((n for n, entry in enumerate(entries) if entry.position == at), 0)
        moved = index != self._cursor
        self.entries, self._cursor = [], index
        self.extend(entries)
        if moved:
            self.call_after_refresh(self.action_move, 0)

    def extend(self, entries: list[Entry]) -> None:
        self.entries += entries
        self.virtual_size = Size(0, len(self.entries))
        self.refresh()

    def action_move(self, rows: int) -> None:
        self._cursor = max(0, min(self._cursor + rows, len(self.entries) - 1))
        self.scroll_to_region(Region(0, self._cursor, 1, 1), animate=False, immediate=True)
        self.refresh()
        self.post_message(self.Moved())

    def action_page(self, pages: float) -> None:
        self.action_move(int(pages * self.size.height))

    def on_click(self, event: Click) -> None:
        if offset := event.get_content_offset(self):
            self.action_move(self.scroll_offset.y + offset.y - self._cursor)

    def render_line(self, y: int) -> Strip:
        index, width = self.scroll_offset.y + y, self.scrollable_content_region.width
        if index >= len(self.entries):
            return Strip.blank(width, self.rich_style)
        line = self._line(self.entries[index], width)
        if index == self._cursor:
            line.stylize("bold on #264f78")
        return Strip(line.render(self.app.console)).apply_style(self.rich_style)

    def _line(self, entry: Entry, width: int) -> Text:
        marks, review = self._final(entry)
        labels = " ".join(x if len(x) <= 10 else f"{x[:9]}…" for x in sorted(marks.yes))
        if entry.status != "ok":
            labels = entry.status if entry.failed else "to do"
        cells = (
            (text("✓" if review else "", "green"), 1),
            (text(entry.id if len(entry.id) <= 11 else f"…{entry.id[-10:]}", "dim"), 11),
            (text(entry.actor or ""), 3),
            (text(labels, "red" if entry.failed else "cyan"), max(14, width // 4)),
            (text(" ".join(entry.text[: 2 * width].split())), width),
        )
        for cell, size in cells:
            cell.truncate(size, overflow="ellipsis", pad=True)
        line = Text(" ").join(cell for cell, _ in cells)
        line.truncate(width, overflow="crop", pad=True)
        return line
