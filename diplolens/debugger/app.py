"""`trace RUN`: the interactive debugger."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import App

from diplolens.debugger.browser import Browser
from diplolens.debugger.filters import Gold
from diplolens.errors import explained
from diplolens.runs.store.run import Run
from diplolens.runs.store.schema import DEFAULT_CODER

if TYPE_CHECKING:
    from diplolens.debugger.lab import Lab
    from diplolens.settings import Settings


class Debugger(App[None]):
    TITLE = "diplolens"
    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(
        self,
        path: Path,
        stack: ExitStack,
        gold: Path | None = None,
        settings: Settings | None = None,
        coder: str | None = None,
    ) -> None:
        super().__init__()
        self._path, self._stack, self._given = path, stack, settings
        self._stored = stack.enter_context(Run.open(path))
        codebook = self._stored.codebook
        paired = Gold(gold, path, codebook) if gold else None
        coder = self._stored.reviews.coder_named(coder or DEFAULT_CODER)
        threads = settings.threads if settings else 1
        self.browser = Browser(self._stored, path.name, paired, coder, threads)
        self._lab: tuple[object, Lab] | None = None
        self._experiments = stack.enter_context(ThreadPoolExecutor(1))

    def get_default_screen(self) -> Browser:
        return self.browser

    def on_browser_experiment(self, message: Browser.Experiment) -> None:
        # Imported here, as the graph and the models would make the app slow to open.
        from diplolens.debugger.lab import Lab
        from diplolens.debugger.lab_screen import LabScreen

        if self._lab is None or self._lab[0] != self._stored.generation():
            lab = self._stack.enter_context(Lab.open(self._path, self._given))
            self._lab = self._stored.generation(), lab
        screen = LabScreen(self._lab[1], self._experiments, message.trace, self._stored.codebook)
        self.push_screen(screen)


def debug(
    run: str | Path,
    *,
    gold: str | Path | None = None,
    coder: str | None = None,
    settings: "Settings | None" = None,  # noqa: UP037 (for inspect.signature)
) -> None:
    """Open the app in this terminal. `settings` name the model for its experiments."""
    with explained(), ExitStack() as stack:
        Debugger(Path(run), stack, Path(gold) if gold else None, settings, coder).run()
