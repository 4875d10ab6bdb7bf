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
from diplolens.agents.screener import Screener, SecondEncoder
from diplolens.agents.specialists import NarrativeExtractor, TechniqueDetector
from diplolens.backends.dispatch import Budget, CallLog
from diplolens.calibration.loading import calibrated
from diplolens.calibration.weights import ModelCalibration
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.models import open_models
from diplolens.posts.readers.accounts import read_accounts
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings
from diplolens.signals.aggregator import Role, SignalAggregator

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
    settings: Settings, codebook: Codebook, fitted: Fitted, log: CallLog, budget: Budget
) -> Iterator[Team]:
    identifier = identifier_for(settings, codebook, fitted)
    with open_models(settings, codebook, log, budget) as models:
        examiner = Examiner(codebook, models)
        with ThreadPoolExecutor(1) as loader:
            if models and settings.screener and fitted.screened(codebook):
                loader.submit(lambda: fitted.reader)  # While a server answers the probes.
            calibrations = {
                role: calibrated(role, model.backend, examiner, codebook, fitted, settings)
                for role, model in models.items()
            }
        with form_team(settings, codebook, fitted, examiner, calibrations, identifier) as team:
            yield team


@contextmanager
def form_team(
    settings: Settings,
    codebook: Codebook,
    fitted: Fitted,
    examiner: Examiner,
    calibrations: Mapping[Role, ModelCalibration],
    identifier: ActorIdentifier | None = None,
) -> Iterator[Team]:
    screened, thresholds = _screened(settings, codebook, fitted), fitted.manifest.thresholds
    same = fitted.same_techniques(codebook)
    aggregator = SignalAggregator(codebook, screened, thresholds, calibrations, same)
    identifier = identifier or identifier_for(settings, codebook, fitted)
    effort, second = settings.effort, screened and fitted.manifest.second
    adjudicator = Adjudicator(aggregator, effort, fitted.manifest.languages)
    rounds: list[list[Agent]] = [
        [Screener(fitted, aggregator), *settings.agents],
        [SecondEncoder(fitted, aggregator, effort)] if second else [],
        [
            *(TechniqueDetector(label, aggregator, effort) for label in codebook.techniques),
            *(NarrativeExtractor(label, aggregator, effort) for label in codebook.narratives),
        ],
        [adjudicator],
    ]
    # A spare thread fills the core of one that is waiting for the interpreter's lock.
    pool = ThreadPoolExecutor(settings.threads + (settings.threads > 1))
    try:
        evidence = EvidenceFinder(aggregator, examiner)
        yield Team(
            aggregator, identifier, [*filter(None, rounds)], examiner, adjudicator, evidence, pool
        )
    finally:
        pool.shutdown(cancel_futures=True)


def _screened(settings: Settings, codebook: Codebook, fitted: Fitted) -> frozenset[str]:
    learned = fitted.screened(codebook) if settings.screener else frozenset()
    if settings.effort != "fast":
        return learned
    screened = fitted.screened(codebook, unseen=True) if learned else learned
    if missing := [m for m in codebook.outputs if m not in screened and m != PROPAGANDA]:
        raise DiplolensError(
            f"--effort fast uses the screener alone, which has no signal for {', '.join(missing)}. "
            "Use --effort balanced, or train it on these labels with `diplolens fit`."
        )
    if unseen := sorted(screened - learned):
        _log.warning("No training post had %s, so no post gets it at `fast`.", ", ".join(unseen))
    return screened
