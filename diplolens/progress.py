"""Progress bars, on standard error."""

from typing import Any

from tqdm.auto import tqdm


def progress(title: str, total: int, shown: bool, unit: str = "post") -> "tqdm[Any]":
    return tqdm(desc=title, total=total, unit=unit, smoothing=0, disable=not shown)
