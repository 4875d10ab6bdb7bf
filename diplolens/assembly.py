"""From settings to a team of agents, with their models opened and calibrated."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from diplolens import __version__
from diplolens.agents import probing
from diplolens.agents.examiner import Examiner, bases, brief
from diplolens.agents.team import Team
from diplolens.backends.base import Backend
from diplolens.backends.dispatch import Budget, Dispatcher
from diplolens.backends.opening import open_backend
from diplolens.errors import DiplolensError
from diplolens.files.rows import read_accounts
from diplolens.runs.recorder import Recorder
from diplolens.screening.fitted import Fitted, trust_file
from diplolens.settings import Model, Settings
from diplolens.signals.codebook import Codebook
from diplolens.signals.scales import ROLES, Role, Scales
from diplolens.signals.weights import Thresholds, Trust

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Assembly:
    team: Team
    models: Mapping[Role, Dispatcher]
    budget: Budget
    key: dict[str, Any]
    """Everything that can change a verdict. Threads, concurrency and limits cannot."""
    shown: dict[str, Any]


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
def open_models(
    settings: Settings,
    codebook: Codebook,
    recorder: Recorder,
    budget: Budget,
    opener: Callable[[Model, Settings, Recorder], Backend] = open_backend,
) -> Iterator[dict[Role, Dispatcher]]:
    models: dict[Role, Dispatcher] = {}
    with ExitStack() as stack:
        for model, roles in distinct_models(settings) if settings.effort != "fast" else ():
            backend = opener(model, settings, recorder)
            if backend is not model:
                stack.callback(backend.close)
            dispatcher = Dispatcher(backend, brief(codebook), recorder, budget)
            stack.callback(dispatcher.close, backend_too=backend is not model)
            models |= dict.fromkeys(roles, dispatcher)
        yield {role: models[role] for role in ROLES if role in models}


@contextmanager
def assemble(settings: Settings, recorder: Recorder) -> Iterator[Assembly]:
    codebook, fitted = Codebook.load(settings.codebook), Fitted(settings.fitted)
    budget = Budget(settings.max_cost, recorder.spent())
    with open_models(settings, codebook, recorder, budget) as models:
        examiner = Examiner(codebook, models)
        trust = {
            role: _trust(role, models[role], examiner, codebook, fitted, settings)
            for role in models
        }
        with form_team(settings, codebook, fitted, examiner, trust) as team:
            key = {
                "version": __version__,
                "effort": settings.effort,
                "codebook": codebook.model_dump_json(),
                "fitted": fitted.digest,
                "screener": settings.screener,
                "accounts": sorted(team.identifier.accounts.items()),
                "trust": {role: entry.model_dump_json() for role, entry in trust.items()},
            }
            shown = {
                **{name: key[name] for name in ("version", "effort", "fitted", "screener")},
                "codebook": f"{codebook.name}, version {codebook.version}",
                "models": {role: _about(models[role], trust[role]) for role in models},
            }
            yield Assembly(team, models, budget, key, shown)


@contextmanager
def form_team(
    settings: Settings,
    codebook: Codebook,
    fitted: Fitted,
    examiner: Examiner,
    trust: Mapping[Role, Trust],
) -> Iterator[Team]:
    accounts = read_accounts(settings.accounts) if settings.accounts else {}
    screened = fitted.screened(codebook) if settings.screener else frozenset()
    if settings.effort == "fast" and (
        missing := [m for m in codebook.meanings if m not in screened]
    ):
        raise DiplolensError(
            f"--effort fast uses the screener alone, which has no signal for {', '.join(missing)}. "
            "Use --effort balanced, or train it on these labels with `diplolens fit`."
        )
    scales = Scales(codebook, screened, fitted.manifest.thresholds, trust)
    pool = ThreadPoolExecutor(settings.threads)
    try:
        yield Team.form(
            scales, fitted, examiner, effort=settings.effort, accounts=accounts, pool=pool
        )
    finally:
        pool.shutdown(cancel_futures=True)


def fitted_trust(identity: str, codebook: Codebook, fitted: Fitted) -> Trust:
    """The fitted weights of this model, for the labels whose prompts are still those measured."""
    stored, basis = fitted.trust(identity), bases(codebook)
    labels = (
        {label: e for label, e in stored.labels.items() if e.basis == basis.get(label)}
        if stored
        else {}
    )
    thresholds = stored.thresholds_alone if stored and len(labels) == len(basis) else Thresholds()
    return Trust(model=identity, labels=labels, thresholds_alone=thresholds)


def _trust(
    role: Role,
    model: Dispatcher,
    examiner: Examiner,
    codebook: Codebook,
    fitted: Fitted,
    settings: Settings,
) -> Trust:
    known = fitted_trust(model.backend.identity, codebook, fitted)
    if known.labels.keys() == codebook.meanings.keys():
        return known
    basis = hashlib.sha256(codebook.model_dump_json().encode()).hexdigest()
    cached = trust_file(settings.cache / "calibrations", f"{known.model} {basis} {__version__}")
    if not cached.exists():
        count = len(probing.probes_for(codebook))
        _log.info(
            "Calibrating %s on %d invented posts. This is done once.", model.backend.name, count
        )
        Trust(model=known.model, labels=probing.measure(codebook, examiner, role)).save(cached)
    return known.model_copy(update={"labels": Trust.load(cached).labels | known.labels})


def _about(model: Dispatcher, trust: Trust) -> dict[str, str]:
    methods = " and ".join(sorted({entry.method for entry in trust.labels.values()}))
    backend = model.backend
    return {
        "name": backend.name,
        "identity": backend.identity,
        **backend.facts,
        "calibration": methods,
    }
