"""Choosing the system that the settings name. Each is imported only when it is needed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from diplolens import __version__
from diplolens.backends.dispatch import Budget
from diplolens.baselines.manifest import Baseline
from diplolens.codebook.schema import Codebook
from diplolens.errors import needing
from diplolens.graph.documents import ByPassage
from diplolens.graph.opening import open_agents
from diplolens.graph.system import RunLog, System
from diplolens.settings import Settings


@contextmanager
def open_system(settings: Settings, log: RunLog, budget: Budget) -> Iterator[System]:
    with _opened(settings, Codebook.load(settings.codebook), log, budget) as system:
        codebook = system.codebook
        shown = {
            "version": __version__,
            "codebook": f"{codebook.name}, version {codebook.version}",
            "fitted_folder": settings.fitted and str(settings.fitted.resolve()),
            **system.shown,
        }
        key = {"version": __version__, "codebook": codebook.model_dump_json(), **system.key}
        judge = ByPassage(system.judge, settings, codebook, system.pace.posts)
        yield replace(system, judge=judge, key=key | {"actor": settings.actor}, shown=shown)


def _opened(
    settings: Settings, codebook: Codebook, log: RunLog, budget: Budget
) -> AbstractContextManager[System]:
    if settings.system != "agents":
        from diplolens.baselines.one_call import open_one_call

        return open_one_call(settings, codebook, log, budget)
    if baseline := Baseline.of(settings):
        with needing("train", "A fine-tuned baseline"):
            from diplolens.baselines.tuned import open_tuned
        return open_tuned(baseline, settings, codebook, log, budget)
    return open_agents(settings, codebook, log, budget)
