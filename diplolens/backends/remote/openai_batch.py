"""OpenAI's Batch API: half the price, within a day, and resumable across restarts."""

import hashlib
import json
import logging
import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from langchain_openai import ChatOpenAI

from diplolens.backends.base import Brief, Chat, Price, Query, Reply
from diplolens.backends.dispatch import CallLog
from diplolens.backends.remote.checklist import Completion
from diplolens.backends.remote.openai_chat import OpenAIBackend
from diplolens.backends.remote.transport import RequestError, Transport
from diplolens.errors import DiplolensError

_log = logging.getLogger(__name__)
_ENDPOINT = "/v1/chat/completions"
_MOST_BYTES = 150_000_000
"""A job may have 200 MB and 50,000 requests."""
_ENDED = ("completed", "failed", "expired", "cancelled")


class BatchBackend(OpenAIBackend):
    batch_size = 20_000

    def __init__(
        self,
        model: ChatOpenAI,
        name: str,
        transport: Transport,
        *,
        price: Price | None,
        jobs: CallLog,
    ) -> None:
        super().__init__(
            model, name, transport, concurrency=1, price=price and Price(*(p / 2 for p in price))
        )
        self._client, self._model_name, self._jobs = model.root_async_client, model.model_name, jobs
        self._stopped = threading.Event()

    def allowance(self, brief: Brief, query: Query) -> Reply:
        """Half the usual room, as a batch has no repairs."""
        room = super().allowance(brief, query)
        return Reply(input_tokens=room.input_tokens // 2, output_tokens=room.output_tokens // 2)

    def write(self, chat: Chat) -> Reply:
        raise DiplolensError("--batch-api serves only the agents' questions. Leave it out.")

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        bodies = [
            {"model": self._model_name, "messages": self.messages(brief, q), **self.body(q)}
            for q in queries
        ]
        ids = [hashlib.sha256(json.dumps(body).encode()).hexdigest()[:32] for body in bodies]
        try:
            self._submit(
                {
                    id_: body
                    for id_, body in zip(ids, bodies, strict=True)
                    if not self._jobs.job_of(id_)
                }
            )
            lines: dict[str, Any] = {}
            for job in dict.fromkeys(map(self._jobs.job_of, ids)):
                lines |= self._collect(str(job))
        except RequestError as error:
            raise DiplolensError(
                f"The Batch API of {self._transport.target} answered {error}"
            ) from None
        replies = [
            self._reply(brief, query, lines.get(id_, {}))
            for query, id_ in zip(queries, ids, strict=True)
        ]
        # Answered requests keep their job, so a kill before they are stored costs only a download.
        self._jobs.set_job(
            (id_ for id_, reply in zip(ids, replies, strict=True) if reply.error), None
        )
        return replies

    def close(self) -> None:
        self._stopped.set()
        super().close()

    def _send(self, method: Any, *arguments: Any, tries: int = 4, **options: Any) -> Any:
        return self._transport.send(partial(method, *arguments, **options), tries=tries)[0]

    def _submit(self, bodies: Mapping[str, Any]) -> None:
        for part in _parts(bodies):
            file = self._send(
                self._client.files.create,
                file=("requests.jsonl", b"".join(part.values())),
                purpose="batch",
            )
            # Never retried: a second try after a lost answer would be a second job to pay for.
            job = self._send(
                self._client.batches.create,
                input_file_id=file.id,
                endpoint=_ENDPOINT,
                completion_window="24h",
                tries=1,
            )
            self._jobs.set_job(part, job.id)
            _log.info(
                "Sent %d requests as batch %s. You can stop now, and run the command again later.",
                len(part),
                job.id,
            )

    def _collect(self, job: str) -> dict[str, Any]:
        pause = 0.25
        while (batch := self._send(self._client.batches.retrieve, job)).status not in _ENDED:
            if self._stopped.wait(pause):
                raise DiplolensError("The run was stopped.")
            pause = min(2 * pause, 60)
        if batch.status != "completed":
            causes = [error.message for error in (batch.errors and batch.errors.data) or []]
            _log.warning(
                "Batch %s %s. %s", job, batch.status, self._transport.scrubbed(" ".join(causes[:1]))
            )
        files = filter(None, (batch.output_file_id, batch.error_file_id))
        lines = (
            line
            for file in files
            for line in self._send(self._client.files.content, file).content.splitlines()
        )
        return {entry["custom_id"]: entry for entry in map(json.loads, filter(None, lines))}

    def _reply(self, brief: Brief, query: Query, line: Mapping[str, Any]) -> Reply:
        reply = Reply(prompt=self._prompt(brief, query))
        body = (line.get("response") or {}).get("body") or {}
        if not body.get("choices"):
            cause = (line.get("error") or body.get("error") or {}).get(
                "message", "the batch ended without it"
            )
            return replace(reply, error=f"the request failed: {self._transport.scrubbed(cause)}")
        choice, usage = body["choices"][0], body.get("usage") or {}
        completion = Completion(
            text=choice["message"].get("content") or "",
            tokens=(choice.get("logprobs") or {}).get("content") or [],
            finish=choice.get("finish_reason"),
            refusal=choice["message"].get("refusal"),
            input_tokens=usage.get("prompt_tokens", 0),
            cached_tokens=(usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
            output_tokens=usage.get("completion_tokens", 0),
        )
        return self._interpret(self._counted(reply, completion, 0), completion, query)[0]


def _parts(bodies: Mapping[str, Any]) -> Iterator[dict[str, bytes]]:
    part: dict[str, bytes] = {}
    size = 0
    for id_, body in bodies.items():
        line = (
            json.dumps(
                {"custom_id": id_, "method": "POST", "url": _ENDPOINT, "body": body}
            ).encode()
            + b"\n"
        )
        if size + len(line) > _MOST_BYTES:
            yield part
            part, size = {}, 0
        part[id_], size = line, size + len(line)
    if part:
        yield part
