"""Putting a stored run's models and answers back to work, without writing to the run."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import filterfalse

from diplolens.agents.examiner import Answer, Examiner, Question, Request
from diplolens.backends.base import Backend, Brief, Chat, Price, Query, Reply
from diplolens.backends.dispatch import Call
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.calls import read_call
from diplolens.runs.store.recorder import Recorder
from diplolens.signals.maths import logit


class ReplayLog(Recorder):
    """A scratch run, into which the stored run's calls are copied as their answers are needed."""

    def __init__(self, scratch: sqlite3.Connection, stored: sqlite3.Connection) -> None:
        super().__init__(scratch)
        self._answers, self._stored = Recorder(stored), stored

    def recall(self, keys: Sequence[bytes]) -> dict[bytes, tuple[int, float | None]]:
        own, by_call = super().recall(keys), defaultdict[int, dict[bytes, float | None]](dict)
        for key, (number, answer) in self._answers.recall(
            [k for k in keys if k not in own]
        ).items():
            by_call[number][key] = answer
        for number, answers in by_call.items():
            call = read_call(self._stored, number)
            used = call.usage
            tokens = used.input_tokens, used.cached_tokens, used.output_tokens
            reply = Reply(tuple(answers.values()), None, tuple(call.prompt), call.reply, *tokens)
            self.record(Call(call.model, reply, used.seconds, 0.0), list(answers))
        return super().recall(keys)

    def recall_calibration(self) -> str | None:
        return self._answers.recall_calibration()


class ReplayBackend(Backend):
    """Stands for a run's model, and opens the real one only for a question that is new."""

    def __init__(
        self, about: Mapping[str, str], real: Callable[[], Backend], price: Price | None = None
    ) -> None:
        self.price = price
        self.name, self._identity, self._real = about["name"], about["identity"], real
        self.reads_definitions = not self._identity.startswith("gguf:")

    @property
    def identity(self) -> str:
        return self._identity

    def ask(self, brief: Brief, queries: Sequence[Query]) -> Sequence[Reply]:
        return self._same().ask(brief, queries)

    def write(self, chat: Chat) -> Reply:
        return self._same().write(chat)

    def _same(self) -> Backend:
        if (real := self._real()).identity != self._identity:
            raise unavailable(self.name)
        return real


def unavailable(name: str) -> DiplolensError:
    return DiplolensError(
        f"This needs a new answer from {name}, which made the run. Name it with the options "
        "that `label` had, or switch the model."
    )


class OverridingExaminer(Examiner):
    """Asks reworded questions in place of the old ones, and asks nothing that is overridden."""

    def __init__(
        self,
        codebook: Codebook,
        examiner: Examiner,
        wordings: Mapping[str, str],
        signals: Mapping[tuple[str, str], float],
    ) -> None:
        super().__init__(codebook, examiner.models)
        self._wordings = wordings
        self._rulings = {x: logit(p) for (x, source), p in signals.items() if source == RULING}
        self._answers = {source: logit(p) for (_, source), p in signals.items()}

    def _override(self, question: Question) -> Answer | None:
        label = question.ruling_on
        given = self._rulings.get(label) if label else self._answers.get(question.text)
        return None if given is None else Answer(question, given)

    def ask(self, requests: Sequence[Request]) -> list[list[Answer]]:
        reworded = [
            Request(actor, text, [q._replace(text=self._wordings.get(q.text, q.text)) for q in own])
            for actor, text, questions in requests
            for own in [filterfalse(self._override, questions)]
        ]
        return [
            [self._override(q) or next(answers)._replace(question=q) for q in request.questions]
            for request, answers in zip(requests, map(iter, super().ask(reworded)), strict=True)
        ]
