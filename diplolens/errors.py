"""The error that is meant for the user to read."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class DiplolensError(Exception):
    """Something the user can put right. The message names the cause."""


def describe(error: ValidationError) -> str:
    """Say which fields are wrong, without echoing their content."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, item["loc"])), item["msg"]]))
        for item in error.errors()
    ).replace("Value error, ", "")


@contextmanager
def explained() -> Iterator[None]:
    """A file that cannot be read or written is the user's to put right, not a crash."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        message = ": ".join(map(str, filter(None, [error.filename, error.strerror or error])))
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message += (
                ". Finished work is kept. Free some disk space, and run the same command again"
            )
        raise DiplolensError(f"{message}.") from None


@contextmanager
def needing(extra: str, what: str) -> Iterator[None]:
    """Around the imports that one of the optional extras provides."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise DiplolensError(
            f"{what} needs {error.name}. Install diplolens with its [{extra}] extra."
        ) from None
