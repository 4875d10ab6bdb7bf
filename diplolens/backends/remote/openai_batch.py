"""OpenAI's Batch API: half the price, within a day, and resumable across restarts."""

import hashlib
import json
import logging
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from diplolens.backends.base import Brief, Chat, Price, Query, Reply
from diplolens.backends.dispatch import CallLog
from diplolens.backends.remote.chat import ChatBackend
from diplolens.backends.remote.clients import HttpClient
from diplolens.backends.remote.faults import Kind, ServerError, classify
from diplolens.backends.remote.replies import Json
from diplolens.backends.remote.transport import STOPPED, RequestError, StopError
from diplolens.errors import DiplolensError

_log = logging.getLogger(__name__)
_ENDPOINT = "/v1/chat/completions"
_MOST_BYTES = 150_000_000
"""A job may have 200 MB and 50,000 requests."""
_ENDED = ("completed", "failed", "expired", "cancelled")
_QUEUE_LIMIT = re.compile(r"([\d,]+) enqueued tokens")
_QUEUE_SHARE = 0.9
"""Of the queue's limit that a job takes, as its tokens are only estimated."""
_MOST_REFUSALS = 12
"""Jobs in a row for which the queue has no room, before the run stops: about ten minutes."""


class _Line(NamedTuple):
    """A request in a job's file."""

    content: bytes
    tokens: int


class _QueueFullError(Exception):
    """The account's limit on the tokens in unfinished jobs leaves no room for this job."""


class BatchBackend(ChatBackend):
    batch_size = 20_000

    def __init__(
        self, client: HttpClient, name: str, *, price: Price | None, jobs: CallLog
    ) -> None:
        half = price and Price(*(dollars / 2 for dollars in price if dollars is not None))
        super().__init__(client, name, concurrency=1, price=half)
        self._http, self._queue = client, _Queue(client, jobs)
        self._jobs, self._first_room = jobs, 0

    def prepare(self, brief: Brief) -> list[Reply]:
        replies = super().prepare(brief)
        self._first_room = self._room
        return replies

    def allowance(self, brief: Brief, query: Query) -> Reply:
        """For one request, as a batch has no repairs."""
        return self._dearest(*self._most_tokens(brief, query))

    def write(self, chat: Chat) -> Reply:
        raise DiplolensError("--batch-api serves only the agents' questions. Leave it out.")

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        ids = [self._id(brief, query) for query in queries]
        rooms = [self._room_for(query) for query in queries]
        asked = list(zip(ids, queries, rooms, strict=True))
        try:
            results = self._queue.results({i: self._line(i, brief, q, r) for i, q, r in asked})
        except RequestError as error:
            raise DiplolensError(
                f"The Batch API of {self._transport.target} answered {error}"
            ) from None
        replies = [self._reply(brief, query, room, results[id_]) for id_, query, room in asked]
        # Answered requests keep their job, so a kill before they are stored costs only a download.
        failed = (id_ for id_, reply in zip(ids, replies, strict=True) if reply.error)
        self._jobs.set_job(failed, None)
        return replies

    def _id(self, brief: Brief, query: Query) -> str:
        """A hash of the request, without what can change between runs and cannot change answers."""
        options = [option for option in self._options if option.name != "caching"]
        body = self._http.body(self._request(brief, query, self._first_room), options)
        return hashlib.sha256(json.dumps(body).encode()).hexdigest()[:32]

    def _line(self, id_: str, brief: Brief, query: Query, room: int) -> _Line:
        body = self._http.body(self._request(brief, query, room), self._options)
        line = {"custom_id": id_, "method": "POST", "url": _ENDPOINT, "body": body}
        return _Line(f"{json.dumps(line)}\n".encode(), self._prompt_tokens(brief, query))

    def _reply(self, brief: Brief, query: Query, room: int, result: Json) -> Reply:
        prompt = self._prompt(brief, query)
        body = (result.get("response") or {}).get("body") or {}
        if not body.get("choices"):
            cause = classify(ServerError(None, result.get("error") or body, {})).message
            error = f"the request failed: {self._transport.hide_keys(cause)}"
            return Reply(prompt=prompt, error=error)
        completion = self._http.api.read(body)
        reply = self._counted(Reply(prompt=prompt), completion, 0)
        return self._interpret(reply, completion, query, room)[0]


class _Queue:
    """Hands requests over in jobs that fit the account's queue, and collects their results."""

    def __init__(self, client: HttpClient, jobs: CallLog) -> None:
        self._client, self._jobs = client, jobs
        self._most_tokens = math.inf
        """In a job. The limit depends on the account, and only a refusal tells it."""

    def results(self, lines: Mapping[str, _Line]) -> dict[str, Json]:
        """A result for each request, from an earlier run's job where there still is one."""
        results: dict[str, Json] = {}
        for job in filter(None, dict.fromkeys(map(self._jobs.job_of, lines))):
            results |= self._earlier(job)
        refusals = 0
        while left := {id_: line for id_, line in lines.items() if id_ not in results}:
            part = self._first_job(left)
            try:
                results |= self._run(part)
                refusals = 0
            except _QueueFullError as error:
                self._jobs.set_job(part, None)
                if (refusals := refusals + 1) > _MOST_REFUSALS:
                    raise DiplolensError(
                        f"The Batch API has no room: {error} Run the command again later."
                    ) from None
                self._fit(str(error), sum(line.tokens for line in part.values()), refusals)
        return results

    def _first_job(self, lines: Mapping[str, _Line]) -> dict[str, _Line]:
        part, size, tokens = dict[str, _Line](), 0, 0
        for id_, line in lines.items():
            size, tokens = size + len(line.content), tokens + line.tokens
            if part and (size > _MOST_BYTES or tokens > self._most_tokens):
                break
            part[id_] = line
        return part

    def _fit(self, refusal: str, tokens: int, refusals: int) -> None:
        """Make the next job smaller. If this one was within the limit, others are in the queue."""
        stated = _QUEUE_LIMIT.search(refusal)
        limit = _QUEUE_SHARE * int(stated[1].replace(",", "")) if stated else math.inf
        if tokens > limit:
            self._most_tokens = limit
        else:
            self._most_tokens = tokens / 2 if refusals <= 3 else self._most_tokens
            self._pause(min(2 ** (refusals - 2), 120))
        _log.info("The Batch API's queue has no room for that job. Smaller ones will go in turn.")

    def _run(self, part: Mapping[str, _Line]) -> dict[str, Json]:
        content = b"".join(line.content for line in part.values())
        upload = {"files": {"file": ("requests.jsonl", content)}, "data": {"purpose": "batch"}}
        file = self._call("POST", "/files", **upload)["id"]
        order = {"input_file_id": file, "endpoint": _ENDPOINT, "completion_window": "24h"}
        try:
            # Never retried: a second try after a lost answer would be a second job to pay for.
            job = self._call("POST", "/batches", json=order, tries=1)["id"]
        except RequestError as error:
            if error.fault.kind is Kind.QUEUE_FULL:
                raise _QueueFullError(str(error)) from None
            raise
        self._jobs.set_job(part, job)
        _log.info(
            "Sent %d requests as batch %s. You can stop now, and run the command again later.",
            *(len(part), job),
        )
        batch = self._finished(job)
        fault = classify(ServerError(400, (batch.get("errors") or {}).get("data") or "", {}))
        cause = self._client.transport.hide_keys(fault.message) if batch.get("errors") else ""
        if fault.kind is Kind.QUEUE_FULL:
            raise _QueueFullError(cause)
        ended = f"batch {job} {batch['status']} without it. {cause}".strip()
        return {id_: {"error": ended} for id_ in part} | self._download(batch)

    def _earlier(self, job: str) -> dict[str, Json]:
        try:
            return self._download(self._finished(job))
        except StopError as error:
            if error.status != 404:
                raise
        _log.info("The results of batch %s are no longer kept, so its requests go again.", job)
        return {}

    def _finished(self, job: str) -> Json:
        pause = 0.25
        while (batch := self._call("GET", f"/batches/{job}"))["status"] not in _ENDED:
            self._pause(pause)
            pause = min(2 * pause, 60)
        return batch

    def _download(self, batch: Json) -> dict[str, Json]:
        files = filter(None, (batch.get("output_file_id"), batch.get("error_file_id")))
        contents = (self._client.call("GET", f"/files/{file}/content") for file in files)
        entries = (json.loads(line) for own in contents for line in own.splitlines() if line)
        return {entry["custom_id"]: entry for entry in entries}

    def _call(self, method: str, path: str, **content: Any) -> Json:
        answer: Json = json.loads(self._client.call(method, path, **content))
        return answer

    def _pause(self, seconds: float) -> None:
        if self._client.transport.closed.wait(seconds):
            raise DiplolensError(STOPPED)
