"""OpenAI and the servers that copy its interface, each of which supports a different part."""

from collections.abc import Mapping
from typing import Any

from diplolens.backends.base import Chat, Query
from diplolens.backends.remote import checklist
from diplolens.backends.remote.chat import ChatBackend
from diplolens.backends.remote.transport import RequestError

# What is asked for, in the order in which it is given up, and the words that blame each.
_FEATURES = {
    "logprobs": ("logprobs", "logits_all", "log_probs"),
    "json_schema": ("json_schema", "response_format"),
    "json_object": ("json_object", "response_format", "schema"),
    "max_completion_tokens": ("max_completion_tokens",),
    "max_tokens": ("max_tokens",),
    "temperature": ("temperature",),
}
_ALTERNATIVES = 5
"""Every server that has log-probabilities allows this many, and yes and no are nearly always in."""


class OpenAIBackend(ChatBackend):
    refused: frozenset[str] = frozenset()

    @property
    def facts(self) -> Mapping[str, str]:
        refused = ", ".join(feature for feature in _FEATURES if feature in self.refused)
        return {**super().facts, "does without": refused or "nothing"}

    def body(self, query: Query) -> dict[str, Any]:
        schema = checklist.schema(len(query.questions))
        strict = {"name": "checklist", "strict": True, "schema": schema}
        parts: dict[str, dict[str, Any]] = {
            "logprobs": {"logprobs": True, "top_logprobs": _ALTERNATIVES},
            "json_object": {"response_format": {"type": "json_object", "schema": schema}},
            "json_schema": {"response_format": {"type": "json_schema", "json_schema": strict}},
        }
        return self._accepted(self._reply_limit(query), parts)

    def _accepted(self, limit: int, wanted: dict[str, dict[str, Any]]) -> dict[str, Any]:
        parts: dict[str, dict[str, Any]] = {
            **wanted,
            # Some servers silently ignore one of these two, so both are sent unless refused.
            "max_completion_tokens": {"max_completion_tokens": limit},
            "max_tokens": {"max_tokens": limit},
            "temperature": {"temperature": 0},
        }
        kept = (part for feature, part in parts.items() if feature not in self.refused)
        return {key: value for part in kept for key, value in part.items()}

    def _options(self, query: Query) -> dict[str, Any]:
        # As its own arguments, LangChain would rename some of these and parse the reply itself.
        return {"extra_body": self.body(query)}

    def _writing_options(self, chat: Chat) -> dict[str, Any]:
        return {"extra_body": self._accepted(chat.limit + self._thinking, {})}

    def _do_without(self, error: RequestError) -> bool:
        left, message = [f for f in _FEATURES if f not in self.refused], str(error).lower()
        if error.status not in (400, 422, 500, 501):
            return False
        # "max_tokens is not supported: use max_completion_tokens" blames the one that comes first.
        blamed = {
            f: min(at)
            for f in left
            if (at := [message.find(w) for w in _FEATURES[f] if w in message])
        }
        suspects = sorted(blamed, key=blamed.__getitem__) or (left if error.status < 500 else [])
        if not suspects or (len(suspects) == 1 and suspects == ["max_tokens"] and not blamed):
            return False
        self.refused |= {suspects[0]}
        return True
