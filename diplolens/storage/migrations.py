"""Version 1 of each stored hash, by which the files of 0.1.0 and 0.2.0 are still understood.

A hash cannot be undone, so a file is migrated by hashing today's data as it was hashed then.
The text below is that format. It must not follow later changes to the classes that it names.
"""

import hashlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from diplolens.backends.base import Brief, Chat
    from diplolens.screener.training.examples import Example


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _demonstrations(brief: Brief) -> str:
    shown = [
        f"Solved(query=Query(author={q.author!r}, text={q.text!r}, questions={q.questions!r}), "
        f"answers={answers!r})"
        for q, answers in brief.demonstrations
    ]
    return f"({', '.join(shown)}{',' * (len(shown) == 1)})"


def answer_salt(model: str, brief: Brief) -> str:
    return _sha256(
        f"({model!r}, Brief(instructions={brief.instructions!r}, "
        f"definitions={brief.definitions!r}, demonstrations={_demonstrations(brief)}))"
    )


def chat_key(model: str, chat: Chat) -> str:
    fields = f"turns={chat.turns!r}, limit={chat.limit}, choices={chat.choices!r}"
    return _sha256(f"({model!r}, Chat({fields}))")


def prompt_hash(brief: Brief, definition_hash: str, questions: tuple[str, ...]) -> str:
    parts = f"{brief.instructions!r}, {_demonstrations(brief)}, {definition_hash!r}, {questions!r}"
    return _sha256(f"({parts})")[:12]


def training_hash(
    options: tuple[str, int, int],
    definition_hashes: Mapping[str, str],
    examples: Iterable[tuple[Example, Mapping[str, float]]],
) -> str:
    recipe = "Recipe(encoder={!r}, epochs={}, seed={})".format(*options)
    posts = (
        f"(Post(text={p.text!r}, country={p.country!r}, account={p.account!r}, kind={p.kind!r}, "
        f"language={p.language!r}), {example.actor!r}, {targets!r})"
        for example, targets in examples
        for p in [example.post]
    )
    return _sha256(f"({recipe}, {definition_hashes!r}){''.join(posts)}")[:16]
