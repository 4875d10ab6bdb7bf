"""Joining a Ray cluster, or starting one that neither listens nor calls beyond this machine."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from unittest.mock import patch

import ray

from diplolens.errors import DiplolensError

LOCAL = "local"


@contextmanager
def connected(address: str) -> Iterator[None]:
    if address.startswith("ray://"):
        raise DiplolensError(
            "Ray's client mode cannot reach the run file. Join this machine to the cluster with "
            "`ray start --address HOST:PORT`, and give --ray auto."
        )
    if ray.is_initialized():
        yield
        return
    try:
        with _kept_here() if address == LOCAL else nullcontext():
            ray.init(
                address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False
            )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise DiplolensError(f"Could not reach a Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def _kept_here() -> Iterator[None]:
    """Ray has no public switch for either of these.

    On Linux it listens on the network even when given 127.0.0.1. And its API server, which starts
    even with the dashboard and usage statistics off, calls the clouds' metadata addresses.
    """
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        patch.dict(os.environ, variables),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        patch("ray._private.node.Node.start_api_server"),
    ):
        yield
