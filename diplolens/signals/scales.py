"""Weighing: from a post's signals to each label's log-odds, and from those to its labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from diplolens.signals.codebook import PROPAGANDA, Codebook
from diplolens.signals.maths import logit, sigmoid
from diplolens.signals.weights import Family, Rule, Thresholds, Trust

Role = Literal["detector", "extractor", "adjudicator"]
ROLES: tuple[Role, ...] = ("detector", "extractor", "adjudicator")
_NO_RULE = Rule()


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
class Scales:
    """A technique's log-odds are held given that the post is propaganda."""

    codebook: Codebook
    screened: frozenset[str]
    """The labels that the screener was trained on, as they are now defined."""
    screener_thresholds: Thresholds
    trust: Mapping[Role, Trust]

    @cached_property
    def family(self) -> dict[str, Family]:
        return families(self.codebook)

    def labels_of(self, actor: str | None) -> list[str]:
        return self._labels_by_actor[actor]

    @cached_property
    def _labels_by_actor(self) -> dict[str | None, list[str]]:
        shared = [label for label, family in self.family.items() if family != "narrative"]
        return {
            actor: shared + [narrative.id for narrative in self.codebook.narratives_of(actor)]
            for actor in (None, *(actor.id for actor in self.codebook.actors))
        }

    def role(self, label: str) -> Role:
        return "extractor" if self.family[label] == "narrative" else "detector"

    def rule(self, label: str) -> Rule:
        if (trust := self.trust.get(self.role(label))) is None:
            return _NO_RULE
        entry = trust.labels[label]
        return entry.beside_screener if label in self.screened else entry.alone

    def ruling_rule(self, label: str) -> Rule:
        return self.trust["adjudicator"].labels[label].ruling

    def thresholds(self, label: str) -> Thresholds:
        if label in self.screened:
            return self.screener_thresholds
        return self.trust[self.role(label)].thresholds_alone

    def threshold(self, label: str, log_odds: Mapping[str, float]) -> float:
        """The log-odds from which this post gets the label."""
        thresholds, family = self.thresholds(label), self.family[label]
        if family == "technique":
            return logit(min(thresholds.technique / max(sigmoid(log_odds[PROPAGANDA]), 1e-9), 0.99))
        return logit(thresholds.propaganda if family == "propaganda" else thresholds.narrative)

    def is_propaganda(self, log_odds: Mapping[str, float]) -> bool:
        return log_odds[PROPAGANDA] >= self.threshold(PROPAGANDA, log_odds)

    def decide(self, log_odds: Mapping[str, float]) -> Decision:
        """Give labels whose levels agree: propaganda has a technique, and nothing else has."""
        chance = {label: sigmoid(value) for label, value in log_odds.items()}
        techniques = []
        if candidates := [technique.id for technique in self.codebook.techniques]:
            chance.update({label: chance[label] * chance[PROPAGANDA] for label in candidates})
            if self.is_propaganda(log_odds):
                techniques = [t for t in candidates if chance[t] >= self.thresholds(t).technique]
                techniques = techniques or [max(candidates, key=chance.__getitem__)]
        narratives, leaning = [], []
        for label in log_odds:
            if self.family[label] == "narrative":
                thresholds = self.thresholds(label)
                if chance[label] >= thresholds.narrative:
                    narratives.append(label)
                elif chance[label] >= thresholds.leaning:
                    leaning.append(label)
        return Decision(techniques, narratives, leaning, chance)
