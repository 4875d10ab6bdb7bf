"""The fitted numbers that turn signals into probabilities, and probabilities into labels."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from diplolens.atomic import replacing
from diplolens.errors import DiplolensError, describe
from diplolens.signals.maths import sigmoid
from diplolens.signals.trace import Signal

Family = Literal["propaganda", "technique", "narrative"]
Answers = Mapping[str, float | None]
"""The log-odds of yes for each question that was asked."""

CERTAIN = 8.0
"""Beyond these log-odds, a model's extra confidence means nothing."""
RULING = "ruling"


def bounded(log_odds: float) -> float:
    return min(max(log_odds, -CERTAIN), CERTAIN)


DefinitionHashes = Annotated[dict[str, str], Field(alias="meanings")]
"""A trained model's outputs in order, each with the hash of its definition at that time."""


class _Numbers(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        validate_by_name=True,
        serialize_by_alias=True,
    )


class Stored(_Numbers):
    format: Literal[1] = 1

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls.model_validate_json(path.read_bytes())
        except ValidationError as error:
            raise DiplolensError(
                f"{path} is damaged, or was written by a later diplolens: {describe(error)}"
            ) from None

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as partial:
            partial.write_text(self.model_dump_json(indent=1) + "\n", encoding="utf-8")


class Thresholds(_Numbers):
    """The probabilities from which labels are given."""

    propaganda: float = 0.5
    # In ICM a right label gains twice its information, and a wrong one loses it once.
    technique: float = 1 / 3
    narrative: float = 0.4
    leaning: float = 0.2


class Blend(_Numbers):
    """How the screener's two signals add up to a label's log-odds."""

    encoder: float
    ngrams: float
    bias: float

    @property
    def learned(self) -> bool:
        """False for a label that never occurred, which has only its base rate."""
        return bool(self.encoder or self.ngrams)


class Term(_Numbers):
    """An answer counts by how far it lies from the answer that was to be expected."""

    weight: float
    centre: float
    slope: float = 0.0
    """How the expected answer grows with the screener's log-odds."""

    def surprise(self, answer: float, prior: float) -> float:
        return bounded(answer) - self.centre - self.slope * prior


class Rule(_Numbers):
    """How far one model's answers move one label."""

    terms: dict[str, Term] = {}
    base: float = 0.0
    """The log-odds to start from where there is no screener."""
    separation: float = 0.0
    """The answers add this much on average where the label is true, and take it where false."""
    spread: float = 0.0
    """The standard deviation of what they add, either way."""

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


class LabelCalibration(_Numbers):
    prompt_hash: str = Field(validation_alias="basis", serialization_alias="basis")
    """A digest of the prompt and the questions that were measured."""
    method: Literal["fitted", "probes", "assumed"]
    beside_screener: Rule
    alone: Rule
    ruling: Rule = Rule()


class ModelCalibration(Stored):
    """How far one model can be trusted on each label."""

    model: str
    labels: dict[str, LabelCalibration]
    thresholds_alone: Thresholds = Thresholds()
