"""Printing, so that nothing in a post can act on the terminal."""

import dataclasses
import json
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tqdm.auto import tqdm

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_controls(text: str) -> str:
    """One character for one, so that a quote's offsets still hold."""
    return _CONTROLS.sub(lambda match: " " if match[0] == "\r" else "\ufffd", text)


def say(message: str) -> None:
    print(escape_controls(message), file=sys.stderr)


def print_json(value: object) -> None:
    print(json.dumps(value, default=dataclasses.asdict))


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        # Above a progress bar, and not through it. tqdm's lock would start a helper process.
        with tqdm.external_write_mode(sys.stderr, nolock=True):
            say(record.getMessage())


def progress(title: str, total: int, shown: bool, unit: str = "post") -> tqdm[Any]:
    """A progress bar on standard error."""
    from tqdm.auto import tqdm

    return tqdm(desc=title, total=total, unit=unit, smoothing=0, disable=not shown)


def in_chunks[T](
    title: str, items: Sequence[T], size: int, shown: bool, unit: str = "post"
) -> Iterator[Sequence[T]]:
    with progress(title, len(items), shown and len(items) > size, unit) as bar:
        for start in range(0, len(items), size):
            yield (chunk := items[start : start + size])
            bar.update(len(chunk))
