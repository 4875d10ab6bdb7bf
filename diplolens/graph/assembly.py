"""From settings to a team of agents, with their models opened and calibrated."""

import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial

from diplolens.agents.actor import ActorIdentifier
from diplolens.agents.examiner import Examiner, brief
from diplolens.backends.base import Backend
from diplolens.backends.dispatch import Budget, CallLog, Dispatcher
from diplolens.backends.opening import open_backend
from diplolens.calibration.loading import calibrated
from diplolens.calibration.weights import ModelCalibration
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.graph.team import Team
from diplolens.posts.readers.rows import read_accounts
from diplolens.screener.fitted import Fitted
from diplolens.settings import Model, Settings
from diplolens.signals.aggregator import ROLES, Role, SignalAggregator

_log = logging.getLogger(__name__)
Opener = Callable[[Model, Settings, CallLog], Backend]


def distinct_models(settings: Settings) -> list[tuple[Model, list[Role]]]:
    """Each model, with the roles that share it."""
    found: list[tuple[Model, list[Role]]] = []
    for role in ROLES:
        own: Model | None = getattr(settings, f"{role}_model")
        model = settings.model if own is None else own
        if roles := next((roles for other, roles in found if other == model), None):
            roles.append(role)
        else:
            found.append((model, [role]))
    return found


@contextmanager
def open_model(
    model: Model,
    settings: Settings,
    codebook: Codebook,
    log: CallLog,
    budget: Budget,
    opener: Opener = open_backend,
) -> Iterator[Dispatcher]:
    backend, shared = opener(model, settings, log), brief(codebook)
    if not backend.reads_definitions:
        shared = replace(shared, definitions=brief(Codebook.load()).definitions)
    pool = ThreadPoolExecutor(backend.concurrency)
    try:
        yield Dispatcher(backend, shared, log, budget, pool)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        # Closing cuts short the calls under way. A backend that the user passed in is theirs.
        if backend is not model:
            backend.close()
        pool.shutdown()


@contextmanager
def open_models(
    settings: Settings,
    codebook: Codebook,
    log: CallLog,
    budget: Budget,
    opener: Opener = open_backend,
) -> Iterator[dict[Role, Dispatcher]]:
    models: dict[Role, Dispatcher] = {}
    with ExitStack() as stack:
        for model, roles in distinct_models(settings) if settings.effort != "fast" else ():
            opened = open_model(model, settings, codebook, log, budget, opener)
            models |= dict.fromkeys(roles, stack.enter_context(opened))
        yield {role: models[role] for role in ROLES if role in models}


def identifier_for(settings: Settings, codebook: Codebook, fitted: Fitted) -> ActorIdentifier:
    accounts = read_accounts(settings.accounts) if settings.accounts else {}
    return ActorIdentifier(codebook, accounts, partial(fitted.authors, codebook))


@contextmanager
def open_team(
    settings: Settings, codebook: Codebook, fitted: Fitted, log: CallLog, budget: Budget
) -> Iterator[Team]:
    identifier = identifier_for(settings, codebook, fitted)
    with open_models(settings, codebook, log, budget) as models:
        examiner = Examiner(codebook, models)
        trust = {
            role: calibrated(role, model.backend, examiner, codebook, fitted, settings)
            for role, model in models.items()
        }
        with form_team(settings, codebook, fitted, examiner, trust, identifier) as team:
            yield team


@contextmanager
def form_team(
    settings: Settings,
    codebook: Codebook,
    fitted: Fitted,
    examiner: Examiner,
    trust: Mapping[Role, ModelCalibration],
    identifier: ActorIdentifier | None = None,
) -> Iterator[Team]:
    aggregator = SignalAggregator(
        codebook,
        _screened(settings, codebook, fitted),
        fitted.manifest.thresholds,
        trust,
        fitted.same_techniques(codebook),
    )
    identifier = identifier or identifier_for(settings, codebook, fitted)
    # A spare thread fills the core of one that is waiting for the interpreter's lock.
    pool = ThreadPoolExecutor(settings.threads + (settings.threads > 1))
    try:
        yield Team.form(aggregator, fitted, identifier, examiner, effort=settings.effort, pool=pool)
    finally:
        pool.shutdown(cancel_futures=True)


def _screened(settings: Settings, codebook: Codebook, fitted: Fitted) -> frozenset[str]:
    learned = fitted.screened(codebook) if settings.screener else frozenset()
    if settings.effort != "fast":
        return learned
    screened = fitted.screened(codebook, unseen=True) if learned else learned
    if missing := [m for m in codebook.definition_hashes if m not in screened and m != PROPAGANDA]:
        raise DiplolensError(
            f"--effort fast uses the screener alone, which has no signal for {', '.join(missing)}. "
            "Use --effort balanced, or train it on these labels with `diplolens fit`."
        )
    if unseen := sorted(screened - learned):
        _log.warning("No training post had %s, so no post gets it at `fast`.", ", ".join(unseen))
    return screened
