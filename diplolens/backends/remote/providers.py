"""The providers that a model's name can begin with: their APIs, addresses and keys."""

from collections.abc import Mapping
from typing import NamedTuple

from diplolens.backends.remote.apis import ANTHROPIC, GEMINI, OLLAMA, OPENAI, Api


class Provider(NamedTuple):
    api: Api
    url: str | None
    """Its own address. None if each customer has another."""
    url_variables: tuple[str, ...]
    key_variables: tuple[str, ...]
    prices: str | None
    """Its id in genai-prices. None if it is free."""
    key_header: tuple[str, str] = ("Authorization", "Bearer {key}")
    headers: Mapping[str, str] = {}
    account_variables: Mapping[str, str] = {}
    """Headers that choose the account to bill, and the variables that hold them."""
    path: str = ""
    """What its address has to end with."""
    port: int | None = None
    """Of an address in one of its variables that has neither scheme nor port."""
    concurrency: int | None = None
    """Requests in flight unless the user sets it, where the usual number is too many."""
    stored_as: Mapping[str, object] = {}
    """Constants in a model's identity. Stored answers are found by them, so they cannot change."""


PROVIDERS = {
    "openai": Provider(
        OPENAI,
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL",),
        ("OPENAI_API_KEY",),
        "openai",
        account_variables={
            "OpenAI-Organization": "OPENAI_ORG_ID",
            "OpenAI-Project": "OPENAI_PROJECT_ID",
        },
        stored_as={"model": "{model}", "model_name": "{model}", "stream": False},
    ),
    "azure_openai": Provider(
        OPENAI,
        None,
        ("AZURE_OPENAI_ENDPOINT",),
        ("AZURE_OPENAI_API_KEY",),
        "azure",
        key_header=("api-key", "{key}"),
        path="/openai/v1",
    ),
    "openrouter": Provider(
        OPENAI, "https://openrouter.ai/api/v1", (), ("OPENROUTER_API_KEY",), "openrouter"
    ),
    "anthropic": Provider(
        ANTHROPIC,
        "https://api.anthropic.com",
        ("ANTHROPIC_API_URL", "ANTHROPIC_BASE_URL"),
        ("ANTHROPIC_API_KEY",),
        "anthropic",
        key_header=("x-api-key", "{key}"),
        headers={"anthropic-version": "2023-06-01"},
        stored_as={"max_retries": 0, "max_tokens": 4096, "model": "{model}", "streaming": False},
    ),
    "google_genai": Provider(
        GEMINI,
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL",),
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "google",
        key_header=("x-goog-api-key", "{key}"),
        stored_as={
            "max_output_tokens": 4096,
            "model": "{model}",
            "n": 1,
            "use_previous_interaction_id": False,
        },
    ),
    # It answers one request at a time by default, and those that queue behind it would time out.
    "ollama": Provider(
        OLLAMA, "http://127.0.0.1:11434", ("OLLAMA_HOST",), (), None, port=11434, concurrency=2
    ),
}
COMPATIBLE = "openai"
"""The provider of a bare name at an address."""
