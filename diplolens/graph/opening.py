"""Our own system: the graph of agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from diplolens.backends.dispatch import Budget, CallLog
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.system import Pace, System, about
from diplolens.graph.team import Team, open_team
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.storage.hashing import content_hash


@contextmanager
def open_agents(
    settings: Settings, codebook: Codebook, log: CallLog, budget: Budget
) -> Iterator[System]:
    from diplolens.graph.wiring import judge, wire

    fitted = Fitted(settings.fitted)
    if settings.fitted and not settings.codebook and not fitted.screened(codebook):
        raise DiplolensError(
            f"{settings.fitted} was fitted to another codebook. Give it with --codebook."
        )
    with open_team(settings, codebook, fitted, log, budget) as team:
        calibrations = team.aggregator.calibrations
        both = {"effort": settings.effort, "fitted": fitted.digest, "screener": settings.screener}
        key = {
            **both,
            "trust": {role: entry.model_dump_json() for role, entry in calibrations.items()},
        }
        screened = team.aggregator.screened
        if recall := {x: share for x, share in fitted.manifest.recall.items() if x in screened}:
            both["recall"] = recall
        if examples := [model.brief.examples for model in team.examiner.models.values()]:
            key["examples"] = content_hash("examples", examples)
        if settings.agents:
            both["agents"] = [agent.name for agent in settings.agents]
            key["agents"] = [(agent.name, agent.identity) for agent in settings.agents]
        models = {role: about(model.backend) for role, model in team.examiner.models.items()}
        for role, own in calibrations.items():
            methods = {entry.method for entry in own.labels.values()}
            models[role]["calibration"] = " and ".join(sorted(methods))
        yield System(
            codebook,
            partial(judge, wire(team).compile(), to_langsmith=settings.langsmith),
            _pace(team, settings),
            key,
            {**both, "system": "agents", "calibration": settings.calibration, "models": models},
        )


def _pace(team: Team, settings: Settings) -> Pace:
    backends = [model.backend for model in team.examiner.models.values()]
    if not backends:
        return Pace(256, 2)
    width = max(backend.batch_size * backend.concurrency for backend in backends)
    most = max(width, 512)
    if all(backend.concurrency > 1 for backend in backends):
        # Small batches, as a server idles until the first is screened.
        return Pace(min(max(4 * width, 64), most), 4)
    return Pace(min(width * (16 if settings.effort == "balanced" else 4), most))
