"""Finding out which options a server accepts, before any post is sent."""

import logging
import re
from collections.abc import Callable, Sequence

from diplolens.backends.remote.apis import Option
from diplolens.backends.remote.faults import Fault, Kind
from diplolens.backends.remote.transport import RequestError

_log = logging.getLogger(__name__)


def accepted_options(
    wanted: Sequence[Option], attempt: Callable[[Sequence[Option]], object], target: str
) -> list[Option]:
    """All but those that the server refuses. The last `attempt` that succeeds is with these."""
    options = list(wanted)
    while True:
        try:
            attempt(options)
            return options
        except RequestError as error:
            fault = error.fault
            if refused := _named(options, fault):
                options.remove(refused)
                _say(target, refused, fault)
            elif fault.kind is Kind.REFUSED and (kept := _one_by_one(options, attempt, target)):
                return kept
            else:
                raise


def _named(options: Sequence[Option], fault: Fault) -> Option | None:
    """The option that an error names first, as in "max_tokens: use max_completion_tokens"."""
    if fault.kind is not Kind.REFUSED and (fault.kind is not Kind.RETRY or not fault.status):
        return None
    places = {
        option: found.start()
        # Of two that set the same field, the later one was sent.
        for option in reversed(options)
        if (found := re.search(option.refusal, fault.message, re.I))
    }
    return min(places, key=places.__getitem__, default=None)


def _one_by_one(
    options: Sequence[Option], attempt: Callable[[Sequence[Option]], object], target: str
) -> list[Option]:
    """For an error that names no option. Empty if the server accepts none."""
    kept, refused = list[Option](), dict[Option, Fault]()
    # The limits come first, so that no later reply runs on.
    for option in sorted(options, key=lambda option: not option.name.endswith("tokens")):
        try:
            attempt([*kept, option])
            kept.append(option)
        except RequestError as error:
            if error.fault.kind is not Kind.REFUSED:
                raise
            refused[option] = error.fault
    for option, fault in refused.items() if kept else ():
        _say(target, option, fault)
    return kept


def _say(target: str, option: Option, fault: Fault) -> None:
    _log.info("Going on without %s, which %s refused with %s", option.name, target, fault.message)
