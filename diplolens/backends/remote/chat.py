"""A remote chat model: one request a post, behind a prefix that never changes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from diplolens.backends.base import (
    CUT_OFF,
    NEEDS_ROOM,
    TRIAL,
    Backend,
    Brief,
    Chat,
    Price,
    Query,
    Reply,
    escape_control_tokens,
)
from diplolens.backends.remote import checklist
from diplolens.backends.remote.apis import Option, Request
from diplolens.backends.remote.checklist import Completion, UnreadableError
from diplolens.backends.remote.clients import Client
from diplolens.backends.remote.faults import Kind
from diplolens.backends.remote.transport import TRIES, RequestError
from diplolens.backends.remote.trial import accepted_options
from diplolens.errors import DiplolensError

THINKING_TOKENS = 4096
_LEAST_ROOM = 256
_FILTERED = ("content_filter", "SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "SPII", "RECITATION")
_MOST_LETTERS_A_TOKEN = 7
_FEWEST_BYTES_A_TOKEN = 2
_LEAST_CONTEXT = 8192
_REFUSALS_BEFORE_TRIAL = 10
"""Unexplained refusals in a row, after which the trial shows whether the posts are the cause."""


class ChatBackend(Backend):
    def __init__(
        self,
        client: Client,
        name: str,
        *,
        concurrency: int,
        price: Price | None,
        context: int | None = None,
    ) -> None:
        self.name, self.concurrency, self.price = name, concurrency, price
        self._client, self._transport = client, client.transport
        self._options: Sequence[Option] = client.options
        self._trial = Completion("")
        self._room = client.fixed_limit or 0
        """Tokens for thinking, on top of those that the answer needs."""
        self._allowed_room: dict[Query | Chat, int] = {}
        """The room that a cost limit has set money aside for. `_room` may have grown since."""
        self._given_context, self._context = context, _LEAST_CONTEXT
        self._refusals = 0

    @property
    def identity(self) -> str:
        """A server can swap the model behind a name, so the name that it reports counts too."""
        details = *self._client.identity, self._trial.model, self.facts["answers from"]
        return f"{self.name}:{hashlib.sha256(repr(details).encode()).hexdigest()[:16]}"

    @property
    def facts(self) -> Mapping[str, str]:
        refused = (option.name for option in self._client.options if option not in self._options)
        return {
            "reached at": self._transport.target,
            "calls itself": self._trial.model or "nothing",
            "answers from": "log-probabilities" if self._trial.tokens else "structured answers",
            "does without": ", ".join(refused) or "nothing",
        }

    def prepare(self, brief: Brief) -> list[Reply]:
        """Find out what the server supports, before any post is sent."""
        replies, prompt, target = [], self._prompt(brief, TRIAL), self._transport.target

        def attempt(options: Sequence[Option]) -> None:
            request = self._request(brief, TRIAL, self._room)
            self._trial, tries = self._complete(request, self._room, options, tries=2)
            replies.append(self._counted(Reply(prompt=prompt, requests=0), self._trial, tries))

        try:
            self._options = accepted_options(self._options, attempt, target)
            if self._trial.is_cut_off and not self._room:
                self._room = THINKING_TOKENS
                attempt(self._options)
        except RequestError as error:
            short = error.fault.kind is Kind.TOO_LONG
            advice = f" {_context_advice(prompt)}" if short else ""
            raise DiplolensError(f"Could not use {target}: {error}{advice}") from None
        if _is_cut(prompt, self._trial):
            raise DiplolensError(
                f"{target} read only {self._trial.input_tokens} tokens of a prompt of "
                f"{sum(map(len, prompt))} characters. {_context_advice(prompt)}"
            )
        return replies

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        return [self._ask(brief, query) for query in queries]

    def write(self, chat: Chat) -> Reply:
        messages, room = chat.messages, self._room_for(chat)
        reply = Reply(prompt=tuple(message["content"] for message in messages), requests=0)
        try:
            request = Request(messages, chat.limit + room, shared=len(messages) - 1)
            completion, tries = self._complete(request, room, self._options)
        except RequestError as error:
            return _failed(reply, error)
        reply, fault = self._counted(reply, completion, tries), _blocked(completion)
        if _is_cut(reply.prompt, completion):
            fault = _cut_prompt(completion)
        if not fault and completion.is_cut_off:
            fault = self._make_room() if completion.shows_thinking and not room else CUT_OFF
        if fault:
            return replace(reply, error=fault)
        return replace(reply, text=checklist.after_thinking(reply.text).strip())

    def estimate(self, brief: Brief, query: Query) -> Reply:
        letters = sum(map(len, self._prompt(brief, query)))
        return Reply(input_tokens=round(letters / 4.2), output_tokens=2 + 6 * len(query.questions))

    def allowance(self, brief: Brief, query: Query) -> Reply:
        """Enough for the request and for one repair."""
        read, written = self._most_tokens(brief, query)
        return self._dearest(2 * read + min(written, _LEAST_ROOM), 2 * written)

    def allowance_to_prepare(self, brief: Brief) -> Reply:
        return self.estimate(brief, TRIAL)

    def allowance_to_write(self, chat: Chat) -> Reply:
        room = self._allowed_room[chat] = self._room
        return self._dearest(super().allowance_to_write(chat).input_tokens, chat.limit + room)

    def close(self) -> None:
        self._client.close()

    def _prompt(self, brief: Brief, query: Query) -> tuple[str, str]:
        return checklist.system_prompt(brief), checklist.user_prompt(query)

    def _prompt_tokens(self, brief: Brief, query: Query) -> int:
        """The most that the prompt can have."""
        system, user = self._prompt(brief, query)
        prefix = max(self._trial.input_tokens, len(system) // 4)
        return prefix + len(user.encode()) // _FEWEST_BYTES_A_TOKEN

    def _most_tokens(self, brief: Brief, query: Query) -> tuple[int, int]:
        """The most that one request can read, and write."""
        room = self._allowed_room[query] = self._room
        return self._prompt_tokens(brief, query), _answer_tokens(query) + room

    def _dearest(self, read: int, written: int) -> Reply:
        """These tokens as they cost most: with every one that is read written to the cache."""
        plain = Reply(input_tokens=read, output_tokens=written)
        both = plain, replace(plain, cache_write_tokens=read)
        return max(both, key=self.price.of) if self.price else plain

    def _room_for(self, asked: Query | Chat) -> int:
        return self._allowed_room.pop(asked, self._room)

    def _make_room(self) -> str:
        """Give later requests room to think. Returns the error by which this one is sent again."""
        self._room = THINKING_TOKENS
        return NEEDS_ROOM

    def _request(self, brief: Brief, query: Query, room: int) -> Request:
        system, user = self._prompt(brief, query)
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        schema = checklist.schema(len(query.questions))
        return Request(messages, _answer_tokens(query) + room, 1, schema)

    def _complete(
        self, request: Request, room: int, options: Sequence[Option], tries: int = TRIES
    ) -> tuple[Completion, int]:
        """The completion and the tries. The room to think is halved until the server can fit it."""
        needed = _likely_tokens([m["content"] for m in request.messages]) + request.limit
        # It never shrinks, as Ollama loads the model again at each change.
        self._context = max(self._context, 2 ** needed.bit_length())
        request, refused = request._replace(context=self._given_context or self._context), 0
        while True:
            try:
                completion, taken = self._client.complete(request, options, tries)
                return completion, refused + taken
            except RequestError as error:
                error.tries = refused = refused + error.tries
                can_shrink = room > _LEAST_ROOM and not self._client.fixed_limit
                if error.fault.kind is not Kind.TOO_LONG or not can_shrink:
                    raise
                room //= 2
                request = request._replace(limit=request.limit - room)

    def _ask(self, brief: Brief, query: Query) -> Reply:
        room = self._room_for(query)
        request = self._request(brief, query, room)
        reply = Reply(prompt=self._prompt(brief, query), requests=0)
        for is_repair in (False, True):
            try:
                completion, tries = self._complete(request, room, self._options)
            except RequestError as error:
                return self._unless_all_fail(brief, _failed(reply, error), error)
            self._refusals = 0
            reply, repairable = self._interpret(
                self._counted(reply, completion, tries), completion, query, room
            )
            if is_repair or not repairable:
                break
            said = escape_control_tokens(completion.text[-500:]) or "(nothing)"
            repair = [
                {"role": "assistant", "content": said},
                {"role": "user", "content": checklist.REPAIR},
            ]
            request = request._replace(messages=[*request.messages, *repair])
        return reply

    def _unless_all_fail(self, brief: Brief, reply: Reply, error: RequestError) -> Reply:
        """The failed reply, or the end of the run if the server now refuses the trial too."""
        self._refusals += error.fault.kind is Kind.REFUSED
        if self._refusals < _REFUSALS_BEFORE_TRIAL:
            return reply
        self._refusals = 0
        try:
            completion, tries = self._complete(self._request(brief, TRIAL, 0), 0, self._options)
        except RequestError as again:
            raise self._transport.gave_up(again.fault) from None
        return replace(self._counted(reply, completion, tries), text=reply.text)

    def _interpret(
        self, reply: Reply, completion: Completion, query: Query, room: int
    ) -> tuple[Reply, bool]:
        """The reply with its answers or its error, and whether a repair might help."""
        if blocked := _blocked(completion):
            return replace(reply, error=blocked), False
        if completion.prompt_was_cut or self._was_cut(completion, query):
            return replace(reply, error=_cut_prompt(completion)), False
        try:
            log_odds = checklist.read(completion, len(query.questions))
        except UnreadableError as fault:
            if not completion.is_cut_off:
                return replace(reply, error=str(fault)), True
            error = f"{fault}, as it was cut off" if room else self._make_room()
            return replace(reply, error=error), False
        return replace(reply, log_odds=log_odds, error=None), False

    def _was_cut(self, completion: Completion, query: Query) -> bool:
        """The trial shows what the prefix costs, so the rest has a least possible length."""
        more = len(checklist.user_prompt(query)) - len(checklist.user_prompt(TRIAL))
        least = self._trial.input_tokens + more / _MOST_LETTERS_A_TOKEN - 20
        return more > 0 and self._trial.input_tokens > 0 and 0 < completion.input_tokens < least

    def _counted(self, reply: Reply, completion: Completion, tries: int) -> Reply:
        said = self._transport.hide_keys(completion.text or completion.refusal or "", reply.prompt)
        return replace(
            reply,
            text=f"{reply.text}\n\nAsked again:\n{said}" if reply.error else said,
            input_tokens=reply.input_tokens + completion.input_tokens,
            cached_tokens=reply.cached_tokens + completion.cached_tokens,
            cache_write_tokens=reply.cache_write_tokens + completion.cache_write_tokens,
            output_tokens=reply.output_tokens + completion.output_tokens,
            requests=reply.requests + tries,
        )


def _answer_tokens(query: Query) -> int:
    return 32 + 12 * len(query.questions)


def _likely_tokens(prompt: Sequence[str]) -> int:
    """On the high side, for sizing a context."""
    return sum(len(piece.encode()) for piece in prompt) // 3


def _context_advice(prompt: Sequence[str]) -> str:
    tokens = 2 ** (_likely_tokens(prompt) + 1024).bit_length()
    return f"Give the server a context of {tokens:,} tokens or more."


def _failed(reply: Reply, error: RequestError) -> Reply:
    requests = reply.requests + error.tries
    return replace(reply, error=f"the request failed: {error}", requests=requests)


def _blocked(completion: Completion) -> str | None:
    if completion.finish in _FILTERED:
        return "the provider's content filter blocked it"
    refused = completion.refusal or completion.finish == "refusal"
    return "the model refused to answer" if refused else None


def _is_cut(prompt: Sequence[str], completion: Completion) -> bool:
    least = sum(map(len, prompt)) / _MOST_LETTERS_A_TOKEN
    return completion.prompt_was_cut or 0 < completion.input_tokens < least


def _cut_prompt(completion: Completion) -> str:
    return f"the server cut the prompt to {completion.input_tokens} tokens: raise its context"
