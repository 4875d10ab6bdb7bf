"""Forming the team: the agents of one run, and the order in which they read."""

import logging
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from diplolens.agents.actor import ActorIdentifier
from diplolens.agents.adjudicator import Adjudicator
from diplolens.agents.agent import Agent
from diplolens.agents.evidence import EvidenceFinder
from diplolens.agents.examiner import Examiner
from diplolens.agents.heads import FittedHeads
from diplolens.agents.new_labels import Embedder, NewLabelSpecialist
from diplolens.agents.screener import Screener, SecondEncoder
from diplolens.agents.specialists import Effort, NarrativeExtractor, TechniqueDetector
from diplolens.backends.dispatch import Budget
from diplolens.calibration.loading import calibrated, new_labels
from diplolens.calibration.new_labels import CalibrationStore, NewLabels
from diplolens.calibration.weights import ModelCalibration
from diplolens.codebook.schema import Codebook, Label, Technique
from diplolens.errors import DiplolensError
from diplolens.graph.models import open_models
from diplolens.graph.system import RunLog
from diplolens.posts.readers.accounts import read_accounts
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.signals.aggregator import Role, SignalAggregator
from diplolens.signals.weights import Thresholds

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Team:
    aggregator: SignalAggregator
    identifier: ActorIdentifier
    rounds: list[list[Agent]]
    """From cheap to dear. The agents of a round read side by side."""
    examiner: Examiner
    adjudicator: Adjudicator
    evidence: EvidenceFinder | None
    pool: Executor
    new_labels: NewLabels | None = None

    @property
    def agents(self) -> list[Agent]:
        return [agent for agents in self.rounds for agent in agents]


def attributor_for(settings: Settings, codebook: Codebook, fitted: Fitted) -> Attributor:
    path = settings.accounts
    listed = read_accounts(path, settings.accounts_actor_column) if path else {}
    return Attributor(codebook, partial(fitted.authors, codebook), listed, settings.actor)


def identifier_for(settings: Settings, codebook: Codebook, fitted: Fitted) -> ActorIdentifier:
    return ActorIdentifier(attributor_for(settings, codebook, fitted))


@contextmanager
def open_team(
    settings: Settings, codebook: Codebook, fitted: Fitted, log: RunLog, budget: Budget
) -> Iterator[Team]:
    identifier = identifier_for(settings, codebook, fitted)
    with open_models(settings, codebook, log, budget) as models:
        examiner = Examiner(codebook, models)
        with ThreadPoolExecutor(1) as loader:
            if models and settings.screener and fitted.encoded(codebook):
                loader.submit(lambda: fitted.reader)  # While a server answers the probes.
            calibrations = {
                role: calibrated(role, model.backend, examiner, codebook, fitted, settings)
                for role, model in models.items()
            }
        with form_team(settings, codebook, fitted, examiner, calibrations, identifier, log) as team:
            yield team


@contextmanager
def form_team(
    settings: Settings,
    codebook: Codebook,
    fitted: Fitted,
    examiner: Examiner,
    calibrations: Mapping[Role, ModelCalibration],
    identifier: ActorIdentifier | None = None,
    store: CalibrationStore | None = None,
) -> Iterator[Team]:
    screened, thresholds = _screened(settings, codebook, fitted), fitted.manifest.thresholds
    untrained = new_labels(codebook, fitted, settings)
    heads = fitted.heads(codebook) if settings.screener else {}
    own = {label: Thresholds.at(head.threshold) for label, head in heads.items() if head.threshold}
    same = fitted.same_techniques(codebook.without(untrained.union(own)))
    aggregator = SignalAggregator(
        codebook, screened, thresholds, calibrations, same, untrained, own
    )
    new = NewLabels(aggregator, settings.effort != "fast", store) if untrained else None
    identifier = identifier or identifier_for(settings, codebook, fitted)
    effort, second = settings.effort, screened - own.keys() and fitted.manifest.second
    adjudicator = Adjudicator(aggregator, effort, fitted.manifest.languages)
    rounds: list[list[Agent]] = [
        [Screener(fitted, aggregator), *([Embedder(new)] if new else []), *settings.agents],
        [SecondEncoder(fitted, aggregator, effort)] if second else [],
        [FittedHeads(fitted, aggregator, new, store)] if heads else [],
        [_specialist(label, aggregator, new, effort) for label in codebook.labels],
        [adjudicator],
    ]
    # A spare thread fills the core of one that is waiting for the interpreter's lock.
    pool = ThreadPoolExecutor(settings.threads + (settings.threads > 1))
    try:
        evidence = EvidenceFinder(aggregator)
        rounds = [*filter(None, rounds)]
        yield Team(aggregator, identifier, rounds, examiner, adjudicator, evidence, pool, new)
    finally:
        pool.shutdown(cancel_futures=True)


def _specialist(
    label: Label, aggregator: SignalAggregator, new: NewLabels | None, effort: Effort
) -> Agent:
    if new and label.id in new.labels:
        return NewLabelSpecialist(label, new, effort)
    kind = TechniqueDetector if isinstance(label, Technique) else NarrativeExtractor
    return kind(label, aggregator, effort)


def _screened(settings: Settings, codebook: Codebook, fitted: Fitted) -> frozenset[str]:
    learned = fitted.screened(codebook) if settings.screener else frozenset()
    if settings.effort != "fast":
        return learned
    if not settings.screener:
        raise DiplolensError("--effort fast asks no LLM, so it cannot go with --no-screener.")
    screened = fitted.screened(codebook, unseen=True)
    if unseen := sorted(screened - learned):
        _log.warning("No training post had %s, so no post gets it at `fast`.", ", ".join(unseen))
    return screened
