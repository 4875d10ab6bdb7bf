"""The order in which waiting requests go to a model."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from functools import partial
from itertools import count
from queue import PriorityQueue
from typing import Any


class ShortestFirst:
    """Runs several threads' lists of work on one pool, the shortest list first.

    In order of arrival, a batch's few rulings would wait behind every other batch's questions.
    All batches would then end together, and the model would idle while the next are screened.
    """

    def __init__(self, pool: Executor) -> None:
        self._pool, self._arrivals = pool, count()
        self._waiting = PriorityQueue[tuple[int, int, Future[Any], Callable[[], Any]]]()

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Sequence[Item]
    ) -> list[Result]:
        results = [Future[Result]() for _ in items]
        for item, result in zip(items, results, strict=True):
            turn = self._pool.submit(self._run_next)
            self._waiting.put((len(items), next(self._arrivals), result, partial(function, item)))
            turn.add_done_callback(self._drop_next_if_cancelled)
        return [result.result() for result in results]

    def _run_next(self) -> None:
        *_, result, work = self._waiting.get()
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    def _drop_next_if_cancelled(self, turn: Future[None]) -> None:
        if turn.cancelled():
            self._waiting.get()[2].cancel()
