"""Each API's reply as a completion, with every kind of token that is billed."""

from typing import Any

from diplolens.backends.remote.checklist import Completion

Json = dict[str, Any]


def read_openai(body: Json) -> Completion:
    choice, usage = body["choices"][0], body.get("usage") or {}
    message, cache = choice["message"], usage.get("prompt_tokens_details") or {}
    content, read = message.get("content") or "", usage.get("prompt_tokens") or 0
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    return Completion(
        text=content,
        tokens=(choice.get("logprobs") or {}).get("content") or [],
        finish=choice.get("finish_reason"),
        refusal=message.get("refusal"),
        thought=bool(
            message.get("reasoning_content")
            or message.get("reasoning")
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        ),
        input_tokens=read,
        cached_tokens=cache.get("cached_tokens") or 0,
        cache_write_tokens=cache.get("cache_write_tokens") or 0,
        # Some servers count thinking in the total alone.
        output_tokens=max(
            usage.get("completion_tokens") or 0, (usage.get("total_tokens") or 0) - read
        ),
        model=body.get("model") or "",
        cuts_silently=body.get("system_fingerprint") == "fp_ollama",
    )


def read_anthropic(body: Json) -> Completion:
    usage, blocks = body["usage"], body["content"]
    cached = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    return Completion(
        text="".join(block["text"] for block in blocks if block["type"] == "text"),
        finish=body.get("stop_reason"),
        thought=any("thinking" in block["type"] for block in blocks),
        input_tokens=usage["input_tokens"] + cached + written,
        cached_tokens=cached,
        cache_write_tokens=written,
        output_tokens=usage["output_tokens"],
        model=body.get("model") or "",
    )


def read_gemini(body: Json) -> Completion:
    blocked = body.get("promptFeedback", {}).get("blockReason")
    candidate: Json = {"finishReason": "SAFETY"} if blocked else body["candidates"][0]
    parts: list[Json] = candidate.get("content", {}).get("parts", [])
    usage = body.get("usageMetadata", {})
    thinking = usage.get("thoughtsTokenCount", 0)
    return Completion(
        text="".join(part.get("text", "") for part in parts if not part.get("thought")),
        tokens=_gemini_tokens(candidate.get("logprobsResult", {})),
        finish=candidate.get("finishReason"),
        thought=thinking > 0,
        input_tokens=usage.get("promptTokenCount", 0),
        cached_tokens=usage.get("cachedContentTokenCount", 0),
        output_tokens=usage.get("candidatesTokenCount", 0) + thinking,
        model=body.get("modelVersion", ""),
    )


def _gemini_tokens(result: Json) -> list[Json]:
    """In OpenAI's form. Gemini leaves out a field whose value is zero."""
    return [
        {
            "token": chosen.get("token", ""),
            "top_logprobs": [
                {"token": other.get("token", ""), "logprob": other.get("logProbability", 0.0)}
                for other in top.get("candidates", [])
            ],
        }
        for chosen, top in zip(
            result.get("chosenCandidates", []), result.get("topCandidates", []), strict=False
        )
    ]


def read_ollama(body: Json) -> Completion:
    return Completion(
        text=body["message"].get("content") or "",
        tokens=body.get("logprobs") or [],
        finish=body.get("done_reason"),
        thought=bool(body["message"].get("thinking")),
        input_tokens=body.get("prompt_eval_count", 0),
        output_tokens=body.get("eval_count", 0),
        model=body.get("model", ""),
    )
