"""The codebook: actors, techniques and narratives, and the questions that find them."""

import hashlib
import unicodedata
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, StringConstraints, ValidationError, model_validator

from diplolens.errors import DiplolensError, describe

BUILT_IN = Path(__file__).with_name("codebook.yaml")
PROPAGANDA = "propaganda"
"""The root of the techniques: a post is propaganda exactly when it has one."""

Id = Annotated[str, StringConstraints(pattern=r"^\w+$")]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def folded(name: str) -> str:
    """A name without its case, accents, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class Actor(_Entry):
    id: Id
    name: Words
    aliases: tuple[Words, ...] = ()
    regions: tuple[str, ...] = ()
    """Its ISO 3166 codes. Every other country stands for "none of these" in training."""
    stems: tuple[Words, ...] = ()
    """How its accounts' handles spell it."""
    official: Words | None = None


class Group(_Entry):
    id: Id
    name: Words
    official: tuple[Words, ...] = ()


class Label(_Entry):
    id: Id
    name: Words
    description: Words
    questions: tuple[Words, ...] = ()

    @property
    def checklist(self) -> tuple[str, ...]:
        return self.questions or (self.description.rstrip("."),)

    @property
    def meaning(self) -> str:
        """A digest that changes when the label is redefined, so that its weights are dropped."""
        return hashlib.sha256(f"{self.name}\n{self.description}".encode()).hexdigest()[:12]


class Technique(Label):
    group: Id | None = None
    official: tuple[Words, ...] = ()
    """Its spellings in the shared task's files. The first is the one that is written."""


class Narrative(Label):
    actor: Id


class Demonstration(_Entry):
    author: Words
    text: Words
    answers: dict[Words, bool]


class Probe(_Entry):
    """An invented post whose labels are plain to see, for calibrating an unknown model."""

    actor: Id | None = None
    text: Words
    labels: tuple[Id, ...] = ()


class Codebook(_Entry):
    format: Literal[1]
    name: Words
    version: Words
    actors: tuple[Actor, ...] = ()
    groups: tuple[Group, ...] = ()
    techniques: tuple[Technique, ...] = ()
    narratives: tuple[Narrative, ...] = ()
    retired: tuple[Words, ...] = ()
    """How the labels that older gold files have, and this codebook has not, begin."""
    demonstrations: tuple[Demonstration, ...] = ()
    probes: tuple[Probe, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.labels:
            raise ValueError("there is neither a technique nor a narrative")
        actors = [actor.id for actor in self.actors]
        groups = [group.id for group in self.groups]
        for ids in (actors, groups, [PROPAGANDA, *(label.id for label in self.labels)]):
            if repeated := [id_ for id_, count in Counter(ids).items() if count > 1]:
                raise ValueError(f"the id {repeated[0]} is already taken")
        for technique in self.techniques:
            if technique.group not in (None, *groups):
                raise ValueError(f"{technique.id} names the unknown group {technique.group}")
        for narrative in self.narratives:
            if narrative.actor not in actors:
                raise ValueError(f"{narrative.id} names the unknown actor {narrative.actor}")
        for probe in self.probes:
            if unknown := set(probe.labels) - {label.id for label in self.labels}:
                raise ValueError(f"a probe names the unknown label {min(unknown)}")
        return self

    @classmethod
    def load(cls, path: Path | None = None) -> Self:
        path = path or BUILT_IN
        try:
            return cls.model_validate(yaml.load(path.read_bytes(), yaml.CSafeLoader))
        except yaml.YAMLError as error:
            raise DiplolensError(f"{path} is not valid YAML: {error}") from None
        except ValidationError as error:
            raise DiplolensError(f"{path} is not a valid codebook: {describe(error)}") from None

    @property
    def labels(self) -> tuple[Label, ...]:
        return (*self.techniques, *self.narratives)

    @property
    def meanings(self) -> dict[str, str]:
        """The digest of everything that gets a probability, in the order of models' outputs."""
        meanings = {label.id: label.meaning for label in self.labels}
        if not self.techniques:
            return meanings
        root = "".join(sorted(technique.meaning for technique in self.techniques))
        return {PROPAGANDA: hashlib.sha256(root.encode()).hexdigest()[:12], **meanings}

    def narratives_of(self, actor: str | None) -> list[Narrative]:
        return [narrative for narrative in self.narratives if narrative.actor == actor]

    def groups_of(self, techniques: list[str]) -> list[str]:
        used = {technique.group for technique in self.techniques if technique.id in techniques}
        return [group.id for group in self.groups if group.id in used]

    def actor_named(self, name: str) -> str | None:
        """The id of the actor that goes by this name, or None for any other."""
        return self._actors_by_name.get(folded(name))

    def name_of(self, actor: str | None) -> str | None:
        return next((entry.name for entry in self.actors if entry.id == actor), None)

    @cached_property
    def _actors_by_name(self) -> dict[str, str]:
        return {
            folded(name): actor.id
            for actor in self.actors
            for name in (actor.id, actor.name, *actor.aliases)
        }
