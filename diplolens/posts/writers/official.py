"""The shared task's submission files, and PyEvALL's."""

from collections.abc import Callable, Mapping
from typing import Any

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError

Result = Mapping[str, Any]
_TEST_CASE = "DIPROMATS2024-TASK1"


def _number(value: Any) -> Any:
    """The official files have numbers for ids."""
    text = str(value)
    return (
        int(text)
        if text.isascii()
        and text.isdigit()
        and len(text) < 20
        and str(int(text)) == text
        and int(text) < 2**63
        else value
    )


def _strings(result: Result, level: str, codebook: Codebook) -> list[str]:
    entries = codebook.groups if level == "groups" else codebook.techniques
    used = [entry for entry in entries if entry.id in result[level]]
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
        "country": countries.get(result["actor"]),
        "tweet_id": _number(result.get("tweet_id") or result["id"]),
        "narratives": result["narratives"],
    }


def _pyevall(level: str | None) -> Callable[[Result, Codebook], dict[str, Any]]:
    def entry(result: Result, codebook: Codebook) -> dict[str, Any]:
        flag = "true" if result["propaganda"] else "false"
        value = (_strings(result, level, codebook) or ["false"]) if level else flag
        return {
            "test_case": result.get("test_case") or _TEST_CASE,
            "id": result["id"],
            "value": value,
        }

    return entry


ENTRIES = {
    "task1": _task1,
    "task2": _task2,
    "pyevall-1a": _pyevall(None),
    "pyevall-1b": _pyevall("groups"),
    "pyevall-1c": _pyevall("techniques"),
}
