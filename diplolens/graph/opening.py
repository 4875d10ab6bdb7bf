"""Our own system: the graph of agents."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from diplolens.backends.dispatch import Budget
from diplolens.calibration.loading import new_labels
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.calibrating import calibrate
from diplolens.graph.models import open_model
from diplolens.graph.questions import needs_short_questions, with_questions
from diplolens.graph.system import Pace, RunLog, System, about
from diplolens.graph.team import Team, open_team
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.storage.hashing import content_hash


@contextmanager
def open_agents(
    settings: Settings, codebook: Codebook, log: RunLog, budget: Budget
) -> Iterator[System]:
    from diplolens.graph.wiring import judge, wire

    fitted = Fitted(settings.fitted)
    if settings.fitted and not settings.codebook and not fitted.suits(codebook):
        raise DiplolensError(
            f"{settings.fitted} was fitted to another codebook. Give it with --codebook."
        )
    codebook = _with_questions(settings, codebook, fitted, log, budget)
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
        if team.new_labels:
            both["new_labels"] = [*team.new_labels.labels]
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
            partial(calibrate, team, shown=settings.progress) if team.new_labels else None,
        )


def _with_questions(
    settings: Settings, codebook: Codebook, fitted: Fitted, log: RunLog, budget: Budget
) -> Codebook:
    """A local model sees only the questions, and pays for each of their words on every post."""
    new = new_labels(codebook, fitted, settings) if settings.effort != "fast" else ()
    for labels, own in (
        (codebook.techniques, settings.detector_model),
        (codebook.narratives, settings.extractor_model),
    ):
        model = settings.model if own is None else own
        lacking = [label for label in labels if label.id in new and not label.questions]
        if lacking and settings.codebook and needs_short_questions(model):
            with open_model(model, settings, codebook, log, budget) as opened:
                codebook = with_questions(codebook, lacking, opened, settings.codebook)
    return codebook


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
