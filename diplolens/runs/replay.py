"""Putting a stored run's models and answers back to work, without writing to the run."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from diplolens.agents.adjudicator import claim
from diplolens.agents.examiner import Examiner, Request
from diplolens.backends.base import Backend, Brief, Chat, Price, Query, Reply
from diplolens.backends.dispatch import Answered, Call
from diplolens.calibration.weights import RULING
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store.calls import read_call
from diplolens.runs.store.recorder import Recorder
from diplolens.signals.aggregator import Role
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
        self._overrides = {
            claim(codebook, label) if source == RULING else source: logit(probability)
            for (label, source), probability in signals.items()
        }

    def _override(self, question: str) -> float | None:
        rulings = (z for start, z in self._overrides.items() if question.startswith(f"{start} Sig"))
        return self._overrides.get(question, next(rulings, None))

    def ask(self, requests: Sequence[Request]) -> list[dict[Role, Answered]]:
        put = [
            request._replace(
                questions={
                    role: [self._wordings.get(q, q) for q in own if self._override(q) is None]
                    for role, own in request.questions.items()
                }
            )
            for request in requests
        ]
        results = super().ask(put)
        for request, result in zip(requests, results, strict=True):
            shared = Answered()
            for role, own in request.questions.items():
                for question in own:
                    answered, asked = result.setdefault(role, shared), self._wordings.get(question)
                    if (override := self._override(question)) is not None:
                        answered.log_odds[question] = override
                    elif asked in answered.log_odds and asked is not None:
                        answered.log_odds[question] = answered.log_odds[asked]
                        answered.calls[question] = answered.calls[asked]
        return results
