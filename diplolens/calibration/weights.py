"""A calibration: how far each of one LLM's answers moves each label."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import AliasChoices, Field

from diplolens.signals.maths import bounded, sigmoid
from diplolens.signals.trace import Signal
from diplolens.signals.weights import Thresholds
from diplolens.storage.stored import Numbers, Stored

Answers = Mapping[str, float | None]
"""The log-odds of yes for each question that was asked."""
RULING = "ruling"


class Term(Numbers):
    """An answer counts by how far it lies from the answer that was to be expected."""

    weight: float
    centre: float
    slope: float = 0.0
    """How the expected answer grows with the screener's log-odds."""

    def surprise(self, answer: float, prior: float) -> float:
        return bounded(answer) - self.centre - self.slope * prior


class Rule(Numbers):
    """How far one model's answers move one label."""

    terms: dict[str, Term] = Field(default_factory=dict)
    base: float = 0.0
    """The log-odds to start from where there is no screener."""
    separation: float = 0.0
    """The answers add this much on average where the label is true, and take it where false."""
    spread: float = 0.0
    """The standard deviation of what they add, either way."""
    ceiling: float | None = None
    """The most that the answers which speak for the label can add together."""

    def signals(self, label: str, answers: Answers, prior: float) -> list[Signal]:
        return [
            Signal(
                label,
                question,
                answer,
                0.0 if answer is None else term.weight * term.surprise(answer, prior),
            )
            for question, term in self.terms.items()
            if question in answers
            for answer in [answers[question]]
        ]

    def capped(self, signal: Signal, earlier: Iterable[Signal]) -> Signal:
        """The signal, with no more weight than the earlier ones have left under the ceiling."""
        if self.ceiling is None:
            return signal
        used = sum(max(other.weight, 0) for other in earlier if other.label == signal.label)
        return signal._replace(weight=min(signal.weight, max(self.ceiling - used, 0)))

    def is_worth(self, chance: float) -> bool:
        """Whether to ask, given this chance of a change.

        The weaker the model, the more of its changes are wrong, so the likelier one has to be.
        """
        return chance >= max(0.12, 0.25 - 0.07 * self.separation)

    def chance_of_change(self, log_odds: float, threshold: float) -> float:
        """The chance that the answers would carry the label across its threshold."""
        if not self.spread:
            return 0.0
        true = sigmoid(log_odds)
        above = sum(
            share * math.erfc((threshold - log_odds - shift) / (self.spread * math.sqrt(2))) / 2
            for share, shift in ((true, self.separation), (1 - true, -self.separation))
        )
        return 1 - above if log_odds >= threshold else above


class LabelCalibration(Numbers):
    prompt_hash: str = Field(validation_alias=AliasChoices("prompt_hash", "basis"))
    """The hash of the prompt and the questions that were measured."""
    method: Literal["fitted", "probes", "assumed"]
    beside_screener: Rule
    alone: Rule
    ruling: Rule = Rule()


class ModelCalibration(Stored):
    format: Literal[1, 2] = 2
    """Also the version of the prompts' hashes."""
    model: str
    labels: dict[str, LabelCalibration]
    thresholds_alone: Thresholds = Thresholds()
