"""The fitted numbers that blend the screener's signals, and turn probabilities into labels."""

from typing import Annotated, Literal

from pydantic import Field

from diplolens.storage.stored import Numbers

Family = Literal["propaganda", "technique", "narrative"]
DefinitionHashes = Annotated[dict[str, str], Field(alias="meanings")]
"""A trained model's outputs in order, each with the hash of its definition at that time."""


class Thresholds(Numbers):
    """The probabilities from which labels are given."""

    propaganda: float = 0.5
    # In ICM a right label gains twice its information, and a wrong one loses it once.
    technique: float = 1 / 3
    narrative: float = 0.4
    leaning: float = 0.2

    @classmethod
    def at(cls, probability: float) -> Thresholds:
        """For one label of any family."""
        return cls(technique=probability, narrative=probability, leaning=probability / 2)


UNTRAINED = Thresholds(technique=0.3, narrative=0.3, leaning=0.2)
"""For labels that are known only by their descriptions."""


class Blend(Numbers):
    """How the screener's two signals add up to a label's log-odds."""

    encoder: float
    ngrams: float
    bias: float

    @property
    def learned(self) -> bool:
        """False for a label that never occurred, which has only its base rate."""
        return bool(self.encoder or self.ngrams)
