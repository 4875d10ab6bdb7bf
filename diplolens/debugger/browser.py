"""The app's first screen: the run's posts, and the trace of one."""

import asyncio
from dataclasses import replace
from typing import Any, ClassVar

from rich.console import Group
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, VerticalScroll
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer, Input, Static

from diplolens.codebook.schema import PROPAGANDA
from diplolens.debugger import views
from diplolens.debugger.dialogs import Choice, Notice, Question
from diplolens.debugger.filters import NO_ACTOR, Filter, Finder, Gold
from diplolens.debugger.post_list import PostList
from diplolens.debugger.review_screen import review_of
from diplolens.debugger.together_screen import TogetherScreen, corrections
from diplolens.debugger.views import text
from diplolens.debugger.words import in_words
from diplolens.errors import DiplolensError
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.run import Run, Trace
from diplolens.terminal import escape_controls

_TABS = ("Why", "Steps", "Calls", "In words")
_FOLLOW_SECONDS = 1.0
_ANY = "any"
HELP = """\
↑ ↓      Move. Tab goes to the trace, to scroll it
Enter    Give the trace the whole window, or go back
1 2 3 4  Why each label, each agent's step, model calls, in words
/        Search the text, id and account
a l      Only one actor, or one label
u f g    Only the uncertain, the failed, or those that differ from --gold
s        Only the posts that are like this one, the closest first
Esc      Clear the filters
e        Experiment with this post
c        Accept or correct this post, and those listed after it
t        Correct one label of several listed posts together
r        Review the listed posts, the least certain first
R        Code a random sample blind, to correct the report's shares
d        Settle the coders' disagreements
n        Give your name as a coder
q        Quit

A signal's weight is what it adds to its label's log-odds. A technique
counts given that the post is propaganda. ~ marks a leaning."""


class Browser(Screen[None]):
    AUTO_FOCUS = "PostList"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", "Search"),
        Binding("a", "actor", "Actor"),
        Binding("l", "label", "Label"),
        Binding("u", "flip('uncertain')", "Uncertain"),
        Binding("f", "flip('failed')", show=False),
        Binding("g", "flip('disagrees')", show=False),
        Binding("s", "similar", "Similar"),
        Binding("t", "together", show=False),
        Binding("e", "experiment", "Experiment"),
        Binding("r", "review('uncertain')", "Review"),
        Binding("R", "review('random')", show=False),
        Binding("d", "review('disputed')", show=False),
        Binding("n", "name", show=False),
        Binding("c", "review('listed')", show=False),
        Binding("enter", "zoom", show=False),
        Binding("escape", "clear", show=False),
        *(Binding(str(n + 1), f"tab({n})", show=False) for n in range(len(_TABS))),
        Binding("question_mark", "help", "Keys"),
        Binding("q", "app.quit", "Quit"),
    ]

    class Experiment(Message):
        def __init__(self, trace: Trace) -> None:
            super().__init__()
            self.trace = trace

    def __init__(self, run: Run, name: str, gold: Gold | None, coder: str, threads: int) -> None:
        super().__init__()
        self._coder, self._threads, self._comparing = coder, threads, False
        self._run, self._title, self._finder = run, name, Finder(Catalogue(run), gold)
        self._filter, self._tab, self.loaded = Filter(), 0, False
        self._posts = PostList(lambda entry: self._finder.catalogue.final(entry))

    def compose(self) -> ComposeResult:
        yield Static(id="status")
        yield Input(placeholder="Search the text, id and account", compact=True)
        with Container(id="panes"):
            yield self._posts
            yield VerticalScroll(Static(id="trace"), id="detail")
        yield Footer()

    def on_mount(self) -> None:
        self._load()
        self.set_interval(_FOLLOW_SECONDS, self._follow)

    @work(exclusive=True, group="loading")
    async def _load(self) -> None:
        self.loaded = False
        for n, chunk in enumerate(self._finder.catalogue.load()):
            self._finder.index(chunk)
            self._posts.extend(self._finder.find(self._filter, chunk))
            if not n:
                self._show_trace()
            if not n % 10:
                self._show_status()
            # The first pause is long enough for the screen to be drawn.
            await asyncio.sleep(0.002 if n else 0.15)
        self.loaded = True
        self._apply(self._filter)

    def _follow(self) -> None:
        catalogue = self._finder.catalogue
        if not self.loaded or not self.is_current or self._comparing:
            return
        if catalogue.outdated:
            self._run.reload()
            try:
                if self._finder.gold:
                    self._finder.gold.pair()
            except DiplolensError as error:
                self.notify(escape_controls(str(error)), severity="error", markup=False)
            self._finder = Finder(Catalogue(self._run), self._finder.gold)
            self._filter = replace(self._filter, like=None)  # Its positions are of the old input.
            self._posts.show([])
            self._load()
        elif fresh := catalogue.follow():
            self._finder.index(fresh)
            self._apply(self._filter)

    def _apply(self, wanted: Filter) -> None:
        before, self._filter = self._posts.current, wanted
        self._posts.show(self._finder.find(wanted))
        self._show_status()
        if self._posts.current is not before or before is None:
            self._show_trace()

    def _narrow(self, **changed: Any) -> None:
        self._posts.show([])
        self._apply(replace(self._filter, **changed))

    def _show_status(self) -> None:
        entries = self._finder.catalogue.entries
        parts = [f"{len(entries):,}{'' if self.loaded else '…'} posts"]
        if described := str(self._filter):
            parts = [f"{len(self._posts.entries):,} of {parts[0]}: {described}"]
        elif self.loaded:
            failed = sum(entry.failed for entry in entries)
            to_do = sum(entry.status != "ok" for entry in entries) - failed
            counts = {
                "to do": to_do,
                "failed or skipped": failed,
                "reviewed": len(self._run.reviews),
            }
            parts += [f"{count:,} {name}" for name, count in counts.items() if count]
        self.query_one("#status", Static).update(text(f"{self._title}  {', '.join(parts)}"))

    def _show_trace(self) -> None:
        detail, entry = self.query_one("#detail"), self._posts.current
        detail.border_title = " ".join(
            f"[b reverse] {n + 1} {tab} [/]" if n == self._tab else f" {n + 1} {tab} "
            for n, tab in enumerate(_TABS)
        )
        content = (
            self._content(entry) if entry else text("No post matches. Esc clears the filters.")
        )
        self.query_one("#trace", Static).update(content)
        detail.scroll_home(animate=False)

    def _content(self, entry: Entry) -> Group:
        trace, codebook = self._run.trace_at(entry.position), self._run.codebook
        top = [views.heading(trace.result), views.marked(trace.result), views.chips(trace.result)]
        if (gold := self._finder.gold) and gold.of(entry):
            differences = ", ".join(gold.differences(entry))
            line = f"Gold: {differences or 'agrees'} (the model against {gold.whose})"
            top.append(text(line, "red" if differences else "green"))
        body = (
            views.why(trace, codebook),
            views.steps(trace.steps, codebook),
            views.calls(trace),
            (text(f"{line}\n") for line in in_words(trace, codebook)),
        )[self._tab]
        return Group(*top, text(""), *body)

    def on_post_list_moved(self) -> None:
        self._show_trace()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.value != self._filter.words:
            self._narrow(words=event.value)

    def on_input_submitted(self) -> None:
        self.remove_class("searching")
        self._posts.focus()

    def action_search(self) -> None:
        self.remove_class("zoomed").add_class("searching")
        self.set_focus(self.query_one(Input))

    def action_clear(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
            return
        self._apply(Filter())
        self.query_one(Input).clear()
        self.on_input_submitted()

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        (self.query_one("#detail") if self.has_class("zoomed") else self._posts).focus()

    def action_tab(self, tab: int) -> None:
        self._tab = tab
        self._show_trace()

    def action_flip(self, name: str) -> None:
        if name == "disagrees" and not self._finder.gold:
            self.notify("Start `trace` with --gold FILE to compare.", severity="warning")
        else:
            self._narrow(**{name: not getattr(self._filter, name)})

    def action_actor(self) -> None:
        actors = {f"{actor.id}  {actor.name}": actor.id for actor in self._run.codebook.actors}
        self._choose("actor", actors | {NO_ACTOR: NO_ACTOR})

    def action_label(self) -> None:
        codebook = self._run.codebook
        root = {PROPAGANDA: PROPAGANDA} if codebook.techniques else {}
        self._choose("label", root | {views.title(label): label.id for label in codebook.labels})

    def _choose(self, name: str, choices: dict[str, str]) -> None:
        def chosen(value: str | None) -> None:
            if value is not None:
                self._narrow(**{name: value or None})

        self.app.push_screen(Choice(f"Show one {name}", {_ANY: "", **choices}), chosen)

    def action_name(self) -> None:
        def named(name: str | None) -> None:
            self._coder = self._run.reviews.coder_named(name) if name else self._coder

        self.app.push_screen(Question("Your name, as a coder", self._coder), named)

    def _is_ready(self) -> bool:
        if not self.loaded:
            self.notify("The run is still being read. Try again in a moment.")
        return self.loaded

    def _reviewed(self, _: None) -> None:
        self._apply(self._filter)
        self._show_trace()

    def action_review(self, order: str) -> None:
        if order != "listed" and not self._is_ready():
            return
        listed, current = self._posts.entries, self._posts.current
        if order == "listed":
            listed = listed[listed.index(current) if current else 0 :]
        screen = review_of(order, self._finder.catalogue, listed, self._coder)
        self.app.push_screen(screen, self._reviewed)

    @work(group="similar")
    async def action_similar(self) -> None:
        if self._comparing or not self._is_ready() or not (entry := self._posts.current):
            return
        self._comparing = self._posts.loading = True
        try:
            like = await asyncio.to_thread(self._finder.like, entry, self._threads)
        except DiplolensError as error:
            self.notify(escape_controls(str(error)), severity="error", markup=False)
            return
        finally:
            self._comparing = self._posts.loading = False
            self._posts.focus()
        self._apply(Filter(like))
        self.query_one(Input).clear()
        self.notify("t corrects several of these together.")

    def action_together(self) -> None:
        catalogue, listed = self._finder.catalogue, self._posts.entries

        def chosen(correction: tuple[str, str] | None) -> None:
            if correction:
                screen = TogetherScreen(catalogue, listed, self._coder, *correction)
                self.app.push_screen(screen, self._reviewed)

        choices = corrections(self._run.codebook, listed)
        self.app.push_screen(Choice("Correct several posts to", choices), chosen)

    def action_experiment(self) -> None:
        if (entry := self._posts.current) and entry.text.strip():
            self.post_message(self.Experiment(self._run.trace_at(entry.position)))

    def action_help(self) -> None:
        self.app.push_screen(Notice("Keys", text(HELP)))
