"""Sending requests to a remote model: the one place that retries, waits and gives up."""

import asyncio
import logging
import random
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from typing import Any

from diplolens.backends.remote.faults import KEY_ADVICE, Fault, Kind, classify
from diplolens.errors import DiplolensError

_log = logging.getLogger(__name__)
TRIES = 4
STOPPED = "The run was stopped."
_RATE_LIMIT_PATIENCE = 600.0
"""Seconds for which one request keeps waiting out rate limits."""
_LONG_PAUSE = 10.0
"""Seconds of pause that the user is told about."""
_GIVE_UP_AFTER = 20
"""Requests in a row that used up their tries. The server is down, and the run stops."""
_SHORTEST_SECRET = 6
_LONGEST_MESSAGE = 600


class RequestError(Exception):
    """This request failed for good. Others may succeed."""

    def __init__(self, fault: Fault, tries: int) -> None:
        super().__init__(fault.message)
        self.fault, self.tries = fault, tries


class StopError(DiplolensError):
    """No request can succeed until the user acts."""

    status: int | None = None


class EventLoop:
    """Runs coroutines in a thread. Only they can be cut off while a server trickles bytes."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def start[T](self, coroutine: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    def close(self, last: Callable[[], Awaitable[None]]) -> None:
        """Wait for the coroutines that are left, run `last`, and end the thread."""

        async def drain() -> None:
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await asyncio.gather(*others, return_exceptions=True)
            await last()
            await self._loop.shutdown_asyncgens()
            await self._loop.shutdown_default_executor()

        self.start(drain()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Transport:
    def __init__(
        self,
        target: str,
        loop: EventLoop,
        secrets: Iterable[str],
        timeout: float,
        key_advice: str = KEY_ADVICE,
    ) -> None:
        self.target, self._loop, self._timeout, self._key_advice = target, loop, timeout, key_advice
        self._secrets = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        self._resume_at, self._failures = 0.0, 0
        self._lock, self._in_flight = threading.Lock(), set[Future[Any]]()
        self.closed = threading.Event()

    def send[T](self, request: Callable[[], Awaitable[T]], *, tries: int = TRIES) -> tuple[T, int]:
        """The result, and how many tries it took."""
        with self._lock:
            if self.closed.is_set():
                raise DiplolensError(STOPPED)
            self._in_flight.add(future := self._loop.start(self._send(request, tries)))
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl-C it is still running.
            with self._lock:
                self._in_flight.remove(future)

    def close(self) -> None:
        """Cancel the requests in flight, and take no more."""
        with self._lock:
            self.closed.set()
            for future in self._in_flight:
                future.cancel()

    def hide_keys(self, text: str, prompt: Iterable[str] = ()) -> str:
        """The text without the keys in use. One that is in the prompt is an ordinary word."""
        for secret in self._secrets:
            if secret in text and not any(secret in piece for piece in prompt):
                text = text.replace(secret, "[hidden]")
        return text

    async def _send[T](self, request: Callable[[], Awaitable[T]], allowed: int) -> tuple[T, int]:
        tries, strikes, started = 0, 0, time.monotonic()
        while True:
            while (pause := self._resume_at - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            tries += 1
            try:
                async with asyncio.timeout(self._timeout):
                    result = await request()
            except TimeoutError:
                strikes += 1  # It counts double: it is slow, and may be billed.
                late = f"no full reply within {self._timeout:g} seconds (--timeout)."
                fault = Fault(Kind.RETRY, None, late)
            except Exception as error:  # Each of LangChain's providers has its own classes.
                fault = self._shown(classify(error))
            else:
                self._failures = 0
                return result, tries
            # Raised from out here, so that no traceback leads to an error that may hold the key.
            self._stop_if_hopeless(fault, time.monotonic() - started)
            wait = fault.wait or random.uniform(0.5, 1) * min(2 ** (tries - 2), 30)
            if fault.kind is Kind.WAIT:
                self._pause_all(wait)
                continue
            if fault.kind is not Kind.RETRY:
                raise RequestError(fault, tries)
            if (strikes := strikes + 1) >= allowed:
                self._failures += 1
                raise RequestError(fault, tries)
            await asyncio.sleep(min(wait, 60))

    def _pause_all(self, seconds: float) -> None:
        now = time.monotonic()
        if seconds >= _LONG_PAUSE and self._resume_at < now:
            _log.info("%s is busy or limits the rate. Waiting %.0f s.", self.target, seconds)
        self._resume_at = max(self._resume_at, now + seconds)

    def _shown(self, fault: Fault) -> Fault:
        words = " ".join(self.hide_keys(fault.message).split())[:_LONGEST_MESSAGE].rstrip(".")
        return fault._replace(message=f"{fault.status}: {words}." if fault.status else f"{words}.")

    def _stop_if_hopeless(self, fault: Fault, waited: float) -> None:
        if fault.kind is Kind.STOP:
            advice = self._key_advice if fault.advice == KEY_ADVICE else fault.advice
            error = StopError(f"{self.target} answered {fault.message} {advice}")
            error.status = fault.status
            raise error
        impatient = fault.kind is Kind.WAIT and waited + (fault.wait or 0) > _RATE_LIMIT_PATIENCE
        if impatient or self._failures >= _GIVE_UP_AFTER:
            raise self.gave_up(fault)

    def gave_up(self, fault: Fault) -> StopError:
        return StopError(
            f"{self.target} keeps failing: {fault.message} Run the command again to resume."
        )
