"""The shared task's submission files, and PyEvALL's."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.results import Result

_TEST_CASE = "DIPROMATS2024-TASK1"


def _number(value: Any) -> Any:
    """The official files have numbers for ids."""
    whole = re.fullmatch("0|[1-9][0-9]{0,18}", str(value))
    return int(value) if whole and int(value) < 2**63 else value


def _strings(result: Result, level: str, codebook: Codebook) -> list[str]:
    entries = codebook.groups if level == "groups" else codebook.techniques
    given = result["groups"] if level == "groups" else result["techniques"]
    used = [entry for entry in entries if entry.id in given]
    if unnamed := [entry.id for entry in used if not entry.official]:
        raise DiplolensError(f"The codebook gives {unnamed[0]} no official name.")
    return [entry.official[0] for entry in used]


def _task1(result: Result, codebook: Codebook) -> dict[str, Any]:
    return {
        "test_case": _TEST_CASE,
        "id": _number(result["id"]),
        "tweet_id": _number(result.get("tweet_id") or result["id"]),
        "language": result["language"],
        "label_task1": result["propaganda"],
        "label_task2": _strings(result, "groups", codebook),
        "label_task3": _strings(result, "techniques", codebook),
    }


def _task2(result: Result, codebook: Codebook) -> dict[str, Any]:
    countries = {actor.id: actor.official or actor.name for actor in codebook.actors}
    return {
        "language": result["language"],
        "id": _number(result["id"]),
        "country": countries.get(result["actor"] or ""),
        "tweet_id": _number(result.get("tweet_id") or result["id"]),
        "narratives": result["narratives"],
    }


def _pyevall(level: str | None, result: Result, codebook: Codebook) -> dict[str, Any]:
    flag = "true" if result["propaganda"] else "false"
    value = (_strings(result, level, codebook) or ["false"]) if level else flag
    return {"test_case": result.get("test_case") or _TEST_CASE, "id": result["id"], "value": value}


ENTRIES: dict[str, Callable[[Result, Codebook], dict[str, Any]]] = {
    "task1": _task1,
    "task2": _task2,
    "pyevall-1a": partial(_pyevall, None),
    "pyevall-1b": partial(_pyevall, "groups"),
    "pyevall-1c": partial(_pyevall, "techniques"),
}
