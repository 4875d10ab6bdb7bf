"""What every agent that gives signals is, and what it is given."""

import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from diplolens.agents.actor import Identity
from diplolens.agents.examiner import Answer, Question
from diplolens.posts.post import Post
from diplolens.posts.text import Span
from diplolens.signals.trace import Signal, Step, StepKind, Word


class Case(NamedTuple):
    """A post, and all that has been found about it so far."""

    post: Post
    identity: Identity
    words: list[Span]
    log_odds: dict[str, float]
    """For each label that applies to the post."""
    steps: list[Step]
    shares: dict[str, list[float]]
    """For each label that an encoder read, what each word adds to its log-odds."""
    asked: int = 0
    error: str | None = None


class Plan(NamedTuple):
    """Whether an agent will read a post, why, and with what questions for the LLM."""

    note: str
    reads: bool = True
    questions: Sequence[Question] = ()
    chance: float | None = None


class Finding(NamedTuple):
    signals: Iterable[Signal]
    shares: dict[str, list[float]] | None = None
    error: str | None = None
    words: Sequence[Word] = ()


class Agent(ABC):
    """A node of the graph. Subclass this, and add it with `Settings(agents=[...])`."""

    name: str
    kind: StepKind = "reader"
    label: str | None = None

    @property
    def identity(self) -> str:
        """Stored verdicts are reused while this stays the same. By default, they never are."""
        return uuid.uuid4().hex

    def plan(self, case: Case) -> Plan | None:
        """None for a post that does not concern this agent."""
        return Plan("read the post")

    @abstractmethod
    def read(self, case: Case, answers: Sequence[Answer]) -> Finding:
        """The signals for one post. `answers` are to the questions of its plan."""
