"""Running the page's scripts with no browser, so that statistics and figures are written once."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import orjson

from diplolens.errors import DiplolensError

SHARED = (
    "statistics",
    "words",
    "periods",
    "selection",
    "contrast",
    "time",
    "figures",
    "svg",
    "drawing",
)
"""The scripts that need no browser."""


def asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def script(*names: str) -> str:
    return "\n".join(asset(f"{name}.js") for name in names)


def call(command: str, data: Mapping[str, Any], view: Mapping[str, str], *arguments: str) -> Any:
    """The result of one of the functions in commands.js, for a view of a packed dataset."""
    from py_mini_racer import MiniRacer

    with MiniRacer() as engine:
        engine.eval(script(*SHARED, "commands"))
        result = engine.call("command", command, orjson.dumps(data).decode(), view, *arguments)
    if problem := result.get("problem"):
        raise DiplolensError(problem)
    return result
