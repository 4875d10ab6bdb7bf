"""Sending requests to a remote model: the one place that retries, waits and gives up."""

import asyncio
import random
import re
import threading
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple, TypeVar

import langsmith

from diplolens.errors import DiplolensError

T = TypeVar("T")

_TRIES = 4
_RATE_LIMIT_PATIENCE = 600.0
"""Seconds for which one request keeps waiting out rate limits."""
_GIVE_UP_AFTER = 20
"""Requests in a row that used up their tries. The server is down, and the run stops."""
_STOPPING = {
    401: "Check the API key.",
    402: "Check the account's balance.",
    403: "Check the API key and its rights.",
    404: "Check the model's name and --base-url.",
}
_KEY = re.compile(r"\b(?:sk|key|AIza|gsk|hf)[-_]?[\w*-]{12,}")


class RequestError(Exception):
    """This request failed for good. Others may succeed."""

    def __init__(self, message: str, status: int | None, tries: int) -> None:
        super().__init__(message)
        self.status, self.tries = status, tries


class _Fault(NamedTuple):
    status: int | None
    message: str
    wait: float | None = None
    strikes: int = 1
    """How many of a request's tries it uses up. A timeout is slow, and may be billed."""


class Transport:
    def __init__(self, target: str, secrets: Sequence[str], timeout: float) -> None:
        self.target, self._secrets, self._timeout = target, secrets, timeout
        self._resume_at, self._failures = 0.0, 0
        self._closed = False
        # Only a coroutine can be cut off at a deadline while a server is still trickling bytes.
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def send(self, request: Callable[[], Awaitable[T]], *, tries: int = _TRIES) -> tuple[T, int]:
        """The result, and how many tries it took."""
        if self._closed:
            raise DiplolensError("The run was stopped.")
        return asyncio.run_coroutine_threadsafe(self._send(request, tries), self._loop).result()

    def close(self) -> None:
        async def cancel() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)

        if not self._closed:
            self._closed = True
            asyncio.run_coroutine_threadsafe(cancel(), self._loop).result()

    def scrubbed(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[hidden]")
        return _KEY.sub("[hidden]", text)

    async def _send(self, request: Callable[[], Awaitable[T]], allowed: int) -> tuple[T, int]:
        tries, strikes, started = 0, 0, time.monotonic()
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            tries += 1
            try:
                with langsmith.tracing_context(enabled=False):
                    result = await asyncio.wait_for(request(), self._timeout)
            except Exception as error:  # Each provider has its own classes.
                fault = self._diagnose(error)
            else:
                self._failures = 0
                return result, tries
            # Raised from out here, so that no traceback leads to an error that may hold the key.
            self._stop_if_hopeless(fault, time.monotonic() - started)
            wait = fault.wait or random.uniform(0.5, 1) * min(2 ** (tries - 2), 30)
            if fault.status == 429:
                self._resume_at = max(self._resume_at, time.monotonic() + wait)
                continue
            if fault.status and fault.status < 500 and fault.status not in (408, 409):
                raise RequestError(fault.message, fault.status, tries)
            strikes += fault.strikes
            if strikes >= allowed:
                self._failures += 1
                raise RequestError(fault.message, fault.status, tries)
            await asyncio.sleep(min(wait, 60))

    def _stop_if_hopeless(self, fault: _Fault, waited: float) -> None:
        status = 402 if "insufficient_quota" in fault.message else fault.status
        if status is not None and status in _STOPPING:
            raise DiplolensError(f"{self.target} answered {fault.message} {_STOPPING[status]}")
        out_of_patience = status == 429 and waited + (fault.wait or 0) > _RATE_LIMIT_PATIENCE
        if out_of_patience or self._failures >= _GIVE_UP_AFTER:
            raise DiplolensError(
                f"{self.target} keeps failing: {fault.message} Run the command again to resume."
            )

    def _diagnose(self, error: Exception) -> _Fault:
        if isinstance(error, TimeoutError):
            return _Fault(
                None, f"no full reply within {self._timeout:g} seconds (--timeout).", strikes=2
            )
        code = getattr(error, "status_code", None) or getattr(error, "code", None)
        status = code if isinstance(code, int) else None
        headers = getattr(getattr(error, "response", None), "headers", None) or {}
        after = str(headers.get("retry-after", ""))
        message = self.scrubbed(str(error) or type(error).__name__)[:600].rstrip(".")
        message = re.sub(r"^Error code: \d+ - ", "", message)
        wait = float(after) if re.fullmatch(r"\d+(\.\d+)?", after) else None
        return _Fault(status, f"{status}: {message}." if status else f"{message}.", wait)
