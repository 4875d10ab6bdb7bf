"""Any LangChain chat model: one request a post, behind a prefix that never changes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage

from diplolens.backends.base import (
    CUT_OFF,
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
from diplolens.backends.remote.checklist import Completion, UnreadableError
from diplolens.backends.remote.transport import RequestError, Transport
from diplolens.errors import DiplolensError

Messages = list[dict[str, str]]

THINKING_TOKENS = 4096
_CUT_OFF = ("length", "max_tokens", "MAX_TOKENS")
_FILTERED = ("content_filter", "SAFETY", "PROHIBITED_CONTENT")
_MOST_LETTERS_A_TOKEN = 7


class ChatBackend(Backend):
    def __init__(
        self,
        model: BaseChatModel,
        name: str,
        transport: Transport,
        *,
        concurrency: int,
        price: Price | None,
    ) -> None:
        self.name, self.concurrency, self.price = name, concurrency, price
        self._model, self._transport = model, transport
        self._trial = Completion("")
        self._thinking = 0

    @property
    def identity(self) -> str:
        """A server can swap the model behind a name, so the name that it reports counts too."""
        parameters = sorted(
            (k, repr(v))
            for k, v in self._model._identifying_params.items()
            if isinstance(v, str | int | float)
        )
        details = self._transport.target, parameters, self._trial.model, self.facts["answers from"]
        return f"{self.name}:{hashlib.sha256(repr(details).encode()).hexdigest()[:16]}"

    @property
    def facts(self) -> Mapping[str, str]:
        return {
            "reached at": self._transport.target,
            "calls itself": self._trial.model or "nothing",
            "answers from": "log-probabilities" if self._trial.tokens else "structured answers",
        }

    def prepare(self, brief: Brief) -> list[Reply]:
        """Find out what the server supports, before any post is sent."""
        replies = []
        while True:
            try:
                self._trial, tries = self._complete(
                    self.messages(brief, TRIAL), self._options(TRIAL), tries=2
                )
            except RequestError as error:
                if self._do_without(error):
                    continue
                raise DiplolensError(f"Could not use {self._transport.target}: {error}") from None
            replies.append(
                self._counted(Reply(prompt=self._prompt(brief, TRIAL)), self._trial, tries - 1)
            )
            if self._thinking or self._trial.finish not in _CUT_OFF:
                break
            self._thinking = THINKING_TOKENS
        letters = sum(map(len, self._prompt(brief, TRIAL)))
        if 0 < self._trial.input_tokens < letters / _MOST_LETTERS_A_TOKEN:
            raise DiplolensError(
                f"{self._transport.target} read only {self._trial.input_tokens} tokens of a prompt "
                f"of {letters} characters. Give the server a context of 4,096 tokens or more."
            )
        return replies

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        return [self._ask(brief, query) for query in queries]

    def write(self, chat: Chat) -> Reply:
        reply = Reply(prompt=tuple(message["content"] for message in chat.messages), requests=0)
        try:
            completion, tries = self._complete(chat.messages, self._writing_options(chat))
        except RequestError as error:
            return replace(reply, error=f"the request failed: {error}", requests=error.tries)
        reply, fault = self._counted(reply, completion, tries), _blocked(completion)
        if 0 < completion.input_tokens < sum(map(len, reply.prompt)) / _MOST_LETTERS_A_TOKEN:
            fault = _cut_prompt(completion)
        if fault or completion.finish in _CUT_OFF:
            return replace(reply, error=fault or CUT_OFF)
        return replace(reply, text=checklist.after_thinking(reply.text).strip())

    def allowance_to_write(self, chat: Chat) -> Reply:
        return replace(super().allowance_to_write(chat), output_tokens=chat.limit + self._thinking)

    def estimate(self, brief: Brief, query: Query) -> Reply:
        letters = sum(map(len, self._prompt(brief, query)))
        return Reply(input_tokens=round(letters / 4.2), output_tokens=2 + 6 * len(query.questions))

    def allowance(self, brief: Brief, query: Query) -> Reply:
        """Room for the request and for one repair."""
        system, user = self._prompt(brief, query)
        longest = self._reply_limit(query)
        tokens = max(self._trial.input_tokens, len(system) // 4) + len(user.encode()) // 2
        return Reply(input_tokens=2 * tokens + longest, output_tokens=2 * longest)

    def close(self) -> None:
        self._transport.close()

    def messages(self, brief: Brief, query: Query) -> Messages:
        system, user = self._prompt(brief, query)
        return [{"role": "system", "content": system}, {"role": "user", "content": user}]

    def _prompt(self, brief: Brief, query: Query) -> tuple[str, ...]:
        return checklist.system_prompt(brief), checklist.user_prompt(query)

    def _reply_limit(self, query: Query) -> int:
        return 32 + 12 * len(query.questions) + self._thinking

    def _options(self, query: Query) -> dict[str, Any]:
        return {}

    def _writing_options(self, chat: Chat) -> dict[str, Any]:
        return {}

    def _do_without(self, error: RequestError) -> bool:
        """Drop an option that the server may have objected to. False if none is left."""
        return False

    def _complete(
        self, messages: Messages, options: Mapping[str, Any], tries: int = 4
    ) -> tuple[Completion, int]:
        message, tries = self._transport.send(
            lambda: self._model.ainvoke(messages, **options), tries=tries
        )
        return _completion(message), tries

    def _ask(self, brief: Brief, query: Query) -> Reply:
        messages, reply = (
            self.messages(brief, query),
            Reply(prompt=self._prompt(brief, query), requests=0),
        )
        for _ in ("first try", "repair"):
            try:
                completion, tries = self._complete(messages, self._options(query))
            except RequestError as error:
                return replace(
                    reply,
                    error=f"the request failed: {error}",
                    requests=reply.requests + error.tries,
                )
            reply, repairable = self._interpret(
                self._counted(reply, completion, tries), completion, query
            )
            if not repairable:
                break
            said = escape_control_tokens(completion.text[-500:]) or "(nothing)"
            messages = [
                *messages,
                {"role": "assistant", "content": said},
                {"role": "user", "content": checklist.REPAIR},
            ]
        return reply

    def _interpret(self, reply: Reply, completion: Completion, query: Query) -> tuple[Reply, bool]:
        """The reply with its answers or its error, and whether asking again might help."""
        if blocked := _blocked(completion):
            return replace(reply, error=blocked), False
        if self._was_cut(completion, query):
            return replace(reply, error=_cut_prompt(completion)), False
        try:
            return replace(
                reply, log_odds=checklist.read(completion, len(query.questions)), error=None
            ), False
        except UnreadableError as fault:
            cut = ", as it was cut off" if completion.finish in _CUT_OFF else ""
            return replace(reply, error=f"{fault}{cut}"), True

    def _was_cut(self, completion: Completion, query: Query) -> bool:
        """The trial shows what the prefix costs, so the rest has a least possible length."""
        more = len(checklist.user_prompt(query)) - len(checklist.user_prompt(TRIAL))
        least = self._trial.input_tokens + more / _MOST_LETTERS_A_TOKEN - 20
        return more > 0 and self._trial.input_tokens > 0 and 0 < completion.input_tokens < least

    def _counted(self, reply: Reply, completion: Completion, tries: int) -> Reply:
        said = self._transport.scrubbed(completion.text or completion.refusal or "")
        return replace(
            reply,
            text=f"{reply.text}\n\nAsked again:\n{said}" if reply.error else said,
            input_tokens=reply.input_tokens + completion.input_tokens,
            cached_tokens=reply.cached_tokens + completion.cached_tokens,
            output_tokens=reply.output_tokens + completion.output_tokens,
            requests=reply.requests + tries,
        )


def _blocked(completion: Completion) -> str | None:
    if completion.finish in _FILTERED:
        return "the provider's content filter blocked it"
    refused = completion.refusal or completion.finish == "refusal"
    return "the model refused to answer" if refused else None


def _cut_prompt(completion: Completion) -> str:
    return f"the server cut the prompt to {completion.input_tokens} tokens: raise its context"


def _completion(message: AIMessage) -> Completion:
    about = message.response_metadata
    usage: Mapping[str, Any] = message.usage_metadata or {}
    logprobs = about.get("logprobs") or []
    return Completion(
        text=message.text,
        tokens=(logprobs.get("content") or []) if isinstance(logprobs, dict) else logprobs,
        finish=about.get("finish_reason") or about.get("stop_reason") or about.get("done_reason"),
        refusal=message.additional_kwargs.get("refusal"),
        input_tokens=usage.get("input_tokens", 0),
        cached_tokens=usage.get("input_token_details", {}).get("cache_read") or 0,
        output_tokens=usage.get("output_tokens", 0),
        model=str(about.get("model_name") or about.get("model") or ""),
    )
