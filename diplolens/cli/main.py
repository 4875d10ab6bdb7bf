"""The process around a command: its messages, its signals and its end."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from contextlib import suppress

from diplolens.cli.commands import app
from diplolens.cli.options import ERROR
from diplolens.errors import DiplolensError, explained
from diplolens.terminal import Messages, say


def main() -> None:
    # Imports and runs make a great many objects, and next to no cycles.
    gc.set_threshold(100_000)
    logger = logging.getLogger("diplolens")
    logger.addHandler(Messages())
    logger.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    succeeded = False
    # Registered first, so it runs last. Freeing the models piece by piece takes half a second.
    atexit.register(lambda: succeeded and os._exit(0))
    try:
        with explained():
            app(prog_name="diplolens")
    except DiplolensError as error:
        say(f"Error: {error}")
        sys.exit(ERROR)
    except SystemExit as stop:
        if stop.code == 128 + signal.SIGINT:
            say("Stopped. Finished work is kept: run the same command again to resume.")
        if not stop.code:
            with suppress(OSError):  # Python then reports it as it exits.
                sys.stdout.flush()
                succeeded = True
        raise
