"""What is wrapped around every backend, once: stored answers, the record of calls, the budget."""

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Protocol

from diplolens.backends.base import CUT_OFF, NEEDS_ROOM, Backend, Brief, Chat, Query, Reply
from diplolens.backends.scheduling import ShortestFirst
from diplolens.errors import DiplolensError
from diplolens.storage import migrations
from diplolens.storage.hashing import content_hash

OVER_BUDGET = "not asked: the cost limit was reached"


class Call(NamedTuple):
    model: str
    reply: Reply
    seconds: float
    cost: float | None


class CallLog(Protocol):
    def recall(self, keys: Sequence[bytes]) -> Mapping[bytes, tuple[int, float | None]]:
        """The call and the log-odds of each of these answers that is stored."""

    def record(self, call: Call, keys: Sequence[bytes]) -> int:
        """Store a call and its answers durably, and give the call's number."""

    def reply_to(self, call: int) -> str: ...

    def job_of(self, request: str) -> str | None:
        """The job of a provider's batch service that this request was handed to."""

    def set_job(self, requests: Iterable[str], job: str | None) -> None: ...


@dataclass
class Answered:
    log_odds: dict[str, float | None] = field(default_factory=dict)
    calls: dict[str, int] = field(default_factory=dict)
    error: str | None = None


class Written(NamedTuple):
    text: str
    error: str | None
    call: int | None


class Budget:
    """Money is set aside before a request, so that those in flight cannot pass the limit."""

    def __init__(self, limit: float | None = None, spent: float = 0.0) -> None:
        self.limit, self._committed = limit, spent
        self.exhausted = False
        self._in_flight = 0
        self._changed = threading.Condition()

    def reserve(self, costs: Sequence[float]) -> int:
        """Set aside as many of these costs as fit, and say how many. Call `settle` if any did."""
        limit = math.inf if self.limit is None else self.limit
        with self._changed:
            # Requests in flight may cost less than was set aside for them.
            self._changed.wait_for(
                lambda: not self._in_flight or self._committed + sum(costs) <= limit
            )
            count = 0
            while count < len(costs) and (
                not costs[count] or self._committed + costs[count] <= limit
            ):
                self._committed += costs[count]
                count += 1
            self.exhausted |= count < len(costs)
            self._in_flight += bool(count)
            return count

    def settle(self, reserved: float, spent: float) -> None:
        with self._changed:
            self._committed += spent - reserved
            self._in_flight -= 1
            self._changed.notify_all()


class Dispatcher:
    def __init__(
        self, backend: Backend, brief: Brief, log: CallLog, budget: Budget, pool: Executor
    ) -> None:
        self.backend, self.brief, self._log, self._budget = backend, brief, log, budget
        if budget.limit is not None and backend.price is None:
            raise DiplolensError(
                f"The price of {backend.name} is not known, so --max-cost cannot be kept. "
                "Give --input-price and --output-price, in dollars for a million tokens."
            )
        self._prepare()
        long = brief.definitions, brief.guidelines, brief.examples
        read = long if backend.reads_definitions else ()
        self._salts = [content_hash("answer", backend.identity, brief.hashed, read)]
        # Answers of earlier releases were paid for, and still count unless the user added examples.
        if not (read and brief.examples):
            self._salts.append(migrations.answer_salt(backend.identity, brief))
        self._pool = ShortestFirst(pool)
        self._fatal: BaseException | None = None

    def ask(self, queries: Sequence[Query]) -> list[Answered]:
        found = {query: self._recall(query) for query in queries}
        missing: dict[Query, list[Answered]] = {}
        for query, answered in found.items():
            if questions := tuple(q for q in query.questions if q not in answered.log_odds):
                missing.setdefault(replace(query, questions=questions), []).append(answered)
        todo, size = list(missing), self.backend.batch_size
        chunks = [todo[start : start + size] for start in range(0, len(todo), size)]
        for chunk, results in zip(chunks, self._pool.map(self._call, chunks), strict=True):
            for query, result in zip(chunk, results, strict=True):
                for answered in missing[query]:
                    answered.log_odds |= result.log_odds
                    answered.calls |= result.calls
                    answered.error = result.error
        return [found[query] for query in queries]

    def write(self, chats: Sequence[Chat]) -> list[Written]:
        distinct = list(dict.fromkeys(chats))
        written = dict(zip(distinct, self._pool.map(self._write, distinct), strict=True))
        return [written[chat] for chat in chats]

    def _prepare(self) -> None:
        reserved = self._cost(self.backend.allowance_to_prepare(self.brief)) or 0.0
        if not self._budget.reserve([reserved]):
            raise DiplolensError("The cost limit is reached. Raise --max-cost to go on.")
        replies = self.backend.prepare(self.brief)
        self._budget.settle(reserved, sum(self._cost(reply) or 0.0 for reply in replies))
        for reply in replies:
            self._log.record(Call(self.backend.name, reply, 0.0, self._cost(reply)), ())

    def _recall(self, query: Query) -> Answered:
        keys = {k: q for salt in self._salts for k, q in _keys(query, salt).items()}
        answered = Answered()
        for key, stored in self._log.recall([*keys]).items():
            answered.calls[keys[key]], answered.log_odds[keys[key]] = stored
        return answered

    def _cost(self, reply: Reply) -> float | None:
        return self.backend.price.of(reply) if self.backend.price else None

    def _call(self, chunk: list[Query]) -> list[Answered]:
        limited = self._budget.limit is not None
        replies, seconds = self._within_budget(
            [self.backend.allowance(self.brief, query) if limited else Reply() for query in chunk],
            lambda count: self.backend.ask(self.brief, chunk[:count]),
        )
        refused = [Answered(error=OVER_BUDGET) for _ in chunk[len(replies) :]]
        results = [self._record(q, r, seconds) for q, r in zip(chunk, replies, strict=False)]
        if again := [n for n, result in enumerate(results) if result.error == NEEDS_ROOM]:
            for n, result in zip(again, self._call([chunk[n] for n in again]), strict=True):
                results[n] = result
        return results + refused

    def _write(self, chat: Chat) -> Written:
        model = self.backend.identity
        current = content_hash("chat", model, chat.turns, chat.limit, chat.choices)
        keys = [bytes.fromhex(key)[:16] for key in (current, migrations.chat_key(model, chat))]
        if stored := next(iter(self._log.recall(keys).values()), None):
            return Written(self._log.reply_to(stored[0]), None, stored[0])
        replies, seconds = self._within_budget(
            [self.backend.allowance_to_write(chat)], lambda _: [self.backend.write(chat)]
        )
        if not replies:
            return Written("", OVER_BUDGET, None)
        reply = replace(replies[0], prompt=replies[0].prompt or chat.turns, log_odds=(None,))
        if chat.may_be_cut and reply.error == CUT_OFF:
            reply = replace(reply, error=None)
        error = reply.error or (None if reply.text.strip() else "the reply is empty")
        call = Call(self.backend.name, replace(reply, error=error), seconds, self._cost(reply))
        number = self._log.record(call, () if error else keys[:1])
        return self._write(chat) if error == NEEDS_ROOM else Written(reply.text, error, number)

    def _within_budget(
        self, allowances: Sequence[Reply], send: Callable[[int], Sequence[Reply]]
    ) -> tuple[list[Reply], float]:
        """Send as many requests as the money allows. Gives their replies, and the time of each."""
        if self._fatal:
            raise self._fatal
        costs = [self._cost(allowance) or 0.0 for allowance in allowances]
        if not (count := self._budget.reserve(costs)):
            return [], 0.0
        started, replies = time.perf_counter(), []
        try:
            replies = list(send(count))
        except BaseException as error:
            self._fatal = error
            raise
        finally:
            self._budget.settle(sum(costs[:count]), sum(self._cost(r) or 0.0 for r in replies))
        if len(replies) != count:
            raise DiplolensError(
                f"{self.backend.name} gave {len(replies)} replies to {count} queries."
            )
        return replies, (time.perf_counter() - started) / count

    def _record(self, query: Query, reply: Reply, seconds: float) -> Answered:
        if not reply.error and (fault := _fault(query, reply)):
            reply = replace(reply, log_odds=(), error=fault)
        if not reply.prompt:
            reply = replace(reply, prompt=(query.post, "\n".join(query.questions)))
        keys = () if reply.error else [*_keys(query, self._salts[0])]
        call = self._log.record(Call(self.backend.name, reply, seconds, self._cost(reply)), keys)
        answers = {} if reply.error else dict(zip(query.questions, reply.log_odds, strict=True))
        return Answered(answers, dict.fromkeys(query.questions, call), reply.error)


def _keys(query: Query, salt: str) -> dict[bytes, str]:
    """Each question, by the key under which its answer is stored."""
    post, key = query.post, bytes.fromhex(salt)
    return {
        hashlib.blake2b(f"{post}\0{q}".encode(), digest_size=16, key=key).digest(): q
        for q in query.questions
    }


def _fault(query: Query, reply: Reply) -> str | None:
    if len(reply.log_odds) != len(query.questions):
        return f"the model gave {len(reply.log_odds)} answers to {len(query.questions)} questions"
    if any(value is not None and not math.isfinite(value) for value in reply.log_odds):
        return "the model gave an answer that is not a finite number"
    if all(value is None for value in reply.log_odds):
        return "the model said neither yes nor no"
    return None
