"""Reading the stored calls to models."""

import sqlite3
from dataclasses import dataclass

import orjson

from diplolens.runs.store.database import decoding, text_of


@dataclass(frozen=True)
class Usage:
    requests: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    seconds: float
    cost: float | None
    """US dollars. None if some call's price is not known."""
    cache_write_tokens: int = 0
    """Those of the input tokens that were written to a provider's cache, at a higher price."""


@dataclass(frozen=True)
class StoredCall:
    id: int
    model: str
    prompt: list[str]
    reply: str
    error: str | None
    usage: Usage


def read_call(database: sqlite3.Connection, number: int) -> StoredCall:
    query = database.execute("SELECT * FROM calls WHERE id = ?", [number])
    with decoding():
        _, model, prompt, reply, error, *usage = query.fetchone()
        pieces = [text_of(database, piece) for piece in orjson.loads(prompt)]
    return StoredCall(number, text_of(database, model), pieces, reply, error, Usage(*usage))


def total_usage(database: sqlite3.Connection, after_call: int = 0) -> Usage:
    query = """SELECT coalesce(sum(requests), 0), coalesce(sum(input_tokens), 0),
        coalesce(sum(cached_tokens), 0), coalesce(sum(output_tokens), 0), total(seconds),
        iif(count(cost) = count(*), total(cost), NULL), coalesce(sum(cache_write_tokens), 0)
        FROM calls WHERE id > ?"""
    return Usage(*database.execute(query, [after_call]).fetchone())
