"""The order of waiting requests."""

from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from queue import SimpleQueue

import pytest

from diplolens.backends.scheduling import ShortestFirst


class Held(Executor):
    """Runs nothing until the test does."""

    def __init__(self):
        self.turns = SimpleQueue()

    def submit(self, function):
        self.turns.put((future := Future(), function))
        return future


def test_a_short_list_goes_before_a_long_one_that_came_first():
    pool, done = Held(), []
    scheduler = ShortestFirst(pool)
    with ThreadPoolExecutor(2) as callers:
        long = callers.submit(scheduler.map, lambda item: done.append(item) or item, "abc")
        turns = [pool.turns.get() for _ in "abc"]
        short = callers.submit(scheduler.map, done.append, "xy")
        turns += [pool.turns.get() for _ in "xy"]
        for _, run in turns:
            run()
        assert (long.result(), short.result()) == (["a", "b", "c"], [None, None])
    assert done[0] == "x"


def test_cancelling_the_pools_work_wakes_the_caller():
    pool = Held()
    with ThreadPoolExecutor(1) as callers:
        waiting = callers.submit(ShortestFirst(pool).map, str, "ab")
        for _ in "ab":
            pool.turns.get()[0].cancel()
        with pytest.raises(CancelledError):
            waiting.result()
