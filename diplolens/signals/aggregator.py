"""Adding a post's signals up to each label's log-odds, and deciding its labels from those."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from diplolens.calibration.weights import ModelCalibration, Rule
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.signals.maths import logit, sigmoid
from diplolens.signals.weights import UNTRAINED, Family, Thresholds

Role = Literal["detector", "extractor", "adjudicator"]
ROLES: tuple[Role, ...] = ("detector", "extractor", "adjudicator")
_NO_RULE = Rule()
_RARER_OVERALL = -0.9
"""In log-odds: a technique is rarer among all posts than among those that are propaganda."""


def families(codebook: Codebook) -> dict[str, Family]:
    found: dict[str, Family] = {PROPAGANDA: "propaganda"} if codebook.techniques else {}
    found.update({technique.id: "technique" for technique in codebook.techniques})
    found.update({narrative.id: "narrative" for narrative in codebook.narratives})
    return found


class Decision(NamedTuple):
    techniques: list[str]
    narratives: list[str]
    leaning: list[str]
    probabilities: dict[str, float]


@dataclass(frozen=True)
class SignalAggregator:
    """A trained technique's log-odds are held given that the post is propaganda.

    "Propaganda" there means any of the techniques that were learned. So it still serves those
    after one has been added, edited or removed, while a new technique stands free of it.
    """

    codebook: Codebook
    screened: frozenset[str]
    """The labels that the screener was trained on, as they are now defined."""
    screener_thresholds: Thresholds
    calibrations: Mapping[Role, ModelCalibration]
    same_techniques: bool = True
    """Whether the codebook has just the techniques that propaganda was learned from."""
    new: frozenset[str] = frozenset()
    """The labels that are judged from their descriptions. They have weights of their own."""
    own_thresholds: Mapping[str, Thresholds] = field(default_factory=dict)
    """For the labels that only a fitted head scores. Such a technique is never gated."""

    @cached_property
    def gated(self) -> frozenset[str]:
        """The techniques whose log-odds are held given propaganda."""
        entries = self.calibrations["detector"].labels if self.calibrations else {}
        trained = self.screened | {label for label, e in entries.items() if e.method == "fitted"}
        if PROPAGANDA not in trained:
            return frozenset()
        free = self.new.union(self.own_thresholds)
        ids = (technique.id for technique in self.codebook.techniques if technique.id not in free)
        return frozenset(label for label in ids if self.same_techniques or label in trained)

    @cached_property
    def family(self) -> dict[str, Family]:
        return families(self.codebook)

    def labels_of(self, actor: str | None) -> list[str]:
        return self._labels_by_actor[actor]

    @cached_property
    def _labels_by_actor(self) -> dict[str | None, list[str]]:
        shared = [label for label, family in self.family.items() if family == "technique"]
        shared = [PROPAGANDA, *shared] if self.gated else shared
        return {
            actor: shared + [narrative.id for narrative in self.codebook.narratives_of(actor)]
            for actor in (None, *(actor.id for actor in self.codebook.actors))
        }

    def role(self, label: str) -> Role:
        return "extractor" if self.family[label] == "narrative" else "detector"

    def rule(self, label: str) -> Rule:
        if label in self.new or (calibrations := self.calibrations.get(self.role(label))) is None:
            return _NO_RULE
        entry = calibrations.labels[label]
        return entry.beside_screener if label in self.screened else entry.alone

    def base(self, label: str) -> float:
        """A label's log-odds before any signal."""
        if label in self.screened or label in self.new:
            return 0.0
        free = self.family[label] == "technique" and label not in self.gated
        return self.rule(label).base + _RARER_OVERALL * free

    def ruling_rule(self, label: str) -> Rule:
        return self.calibrations["adjudicator"].labels[label].ruling

    def thresholds(self, label: str) -> Thresholds:
        if label in self.screened:
            return self.own_thresholds.get(label, self.screener_thresholds)
        if label in self.new:
            return UNTRAINED
        return self.calibrations[self.role(label)].thresholds_alone

    def threshold(self, label: str, log_odds: Mapping[str, float]) -> float:
        """The log-odds from which this post gets the label."""
        thresholds = self.thresholds(label)
        if label in self.gated:
            return logit(min(thresholds.technique / max(sigmoid(log_odds[PROPAGANDA]), 1e-9), 0.99))
        return logit(getattr(thresholds, self.family[label]))

    def is_propaganda(self, log_odds: Mapping[str, float]) -> bool:
        return log_odds[PROPAGANDA] >= self.threshold(PROPAGANDA, log_odds)

    def decide(self, log_odds: Mapping[str, float]) -> Decision:
        """Give labels whose levels agree: propaganda has a technique, and nothing else has."""
        chance = {label: sigmoid(value) for label, value in log_odds.items()}
        techniques = []
        if candidates := [technique.id for technique in self.codebook.techniques]:
            chance.update({label: chance[label] * chance[PROPAGANDA] for label in self.gated})
            techniques = self._techniques(candidates, log_odds, chance)
            gate = chance.pop(PROPAGANDA, 0.0) * self.same_techniques
            chance = {PROPAGANDA: max(gate, *map(chance.__getitem__, candidates)), **chance}
        narratives, leaning = [], []
        for label in log_odds:
            if self.family[label] == "narrative":
                thresholds = self.thresholds(label)
                if chance[label] >= thresholds.narrative:
                    narratives.append(label)
                elif chance[label] >= thresholds.leaning:
                    leaning.append(label)
        return Decision(techniques, narratives, leaning, chance)

    def _techniques(
        self, candidates: list[str], log_odds: Mapping[str, float], chance: Mapping[str, float]
    ) -> list[str]:
        flagged = bool(self.gated) and self.is_propaganda(log_odds)
        given = {
            label
            for label in candidates
            if (flagged or label not in self.gated)
            and chance[label] >= self.thresholds(label).technique
        }
        if flagged and not given & self.gated:
            likeliest = max((t for t in candidates if t in self.gated), key=chance.__getitem__)
            # It may be propaganda only by a technique that has since been edited or removed.
            if self.same_techniques or log_odds[likeliest] >= 0:
                given.add(likeliest)
        return [label for label in candidates if label in given]
