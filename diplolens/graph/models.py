"""Opening the LLM of each role."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from diplolens.agents.examiner import brief
from diplolens.backends.base import Backend
from diplolens.backends.dispatch import Budget, CallLog, Dispatcher
from diplolens.backends.opening import open_backend
from diplolens.codebook.schema import Codebook
from diplolens.graph.examples import examples_prompt
from diplolens.settings import Model, Settings
from diplolens.signals.aggregator import ROLES, Role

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
    shared = brief(codebook)
    if settings.examples and settings.system == "agents":
        shared = replace(shared, examples=examples_prompt(settings.examples, codebook))
    backend = opener(model, settings, log)
    if not backend.reads_definitions:
        if shared.examples:
            _log.warning("%s does not read --examples. `fit` learns from them.", backend.name)
        # Earlier releases hashed the built-in definitions into the keys of such a model's answers.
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
