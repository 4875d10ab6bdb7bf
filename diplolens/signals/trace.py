"""What the agents leave behind for each post: signals, steps and a verdict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from diplolens.signals.maths import sigmoid

Status = Literal["ok", "failed", "skipped"]
StepKind = Literal["actor", "reader", "specialist", "adjudicator", "evidence"]
"""A reader gives signals for any label, and a specialist asks the LLM about one."""


class Signal(NamedTuple):
    """One piece of evidence about one label."""

    label: str
    source: str
    """The screener's part that gave it, or the question that the LLM answered."""
    log_odds: float | None
    """As the source gave it, before calibration. None if the LLM said neither yes nor no."""
    weight: float
    """What it added to the label's log-odds."""

    @property
    def probability(self) -> float | None:
        return None if self.log_odds is None else sigmoid(self.log_odds)


class Word(NamedTuple):
    """A word of the post, and about how much it added to a label's log-odds."""

    label: str
    text: str
    weight: float


class Step(NamedTuple):
    """What one agent did about one post."""

    agent: str
    note: str
    chance: float | None = None
    """How likely an answer from the LLM was to change the label, where that decided the asking."""
    signals: tuple[Signal, ...] = ()
    calls: tuple[int, ...] = ()
    kind: StepKind = "reader"
    label: str | None = None
    """A specialist's."""
    words: tuple[Word, ...] = ()
    """For each label that is not far off, the words that moved it most."""


def label_signals(steps: Iterable[Step]) -> list[Signal]:
    """The signals about labels. Those of the actor identifier are about actors."""
    return [signal for step in steps if step.kind != "actor" for signal in step.signals]


class Evidence(NamedTuple):
    label: str
    start: int
    end: int


@dataclass(slots=True)
class Verdict:
    actor: str | None
    actor_name: str | None
    actor_source: str
    language: str | None
    language_measured: bool
    propaganda: bool | None
    """None only under a codebook that has no techniques."""
    groups: list[str]
    techniques: list[str]
    narratives: list[str]
    leaning: list[str]
    probabilities: dict[str, float]
    evidence: list[Evidence] = field(default_factory=list)
    asked: int = 0

    @property
    def labels(self) -> list[str]:
        return [*self.techniques, *self.narratives, *self.leaning]


@dataclass(slots=True)
class Passage:
    """A part of a document, with its own labels. Its quotes' offsets are the document's."""

    start: int
    end: int
    techniques: list[str]
    narratives: list[str]
    leaning: list[str]
    probabilities: dict[str, float]
    evidence: list[Evidence]


@dataclass(slots=True)
class DocumentVerdict(Verdict):
    """It has every label of its passages, each with its highest probability there."""

    passages: list[Passage] = field(default_factory=list)


class Outcome(NamedTuple):
    """A verdict or an error, never both, and the steps that led there."""

    verdict: Verdict | None
    error: str | None
    steps: list[Step]
