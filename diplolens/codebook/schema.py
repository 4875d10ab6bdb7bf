"""The codebook: actors, techniques and narratives, and the questions that find them."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, model_validator

from diplolens.codebook import yaml_errors
from diplolens.codebook.questions import kept_questions
from diplolens.errors import explained

BUILT_IN = Path(__file__).with_name("built_in.yaml")
PROPAGANDA = "propaganda"
"""The root of the techniques: a post is propaganda exactly when it has one."""
LONGEST_QUESTION = 20
"""In words. A longer one is slow, and confuses a small model."""
_LABELS = ["techniques", "narratives"]

Id = Annotated[str, StringConstraints(pattern=r"^\w+$")]
Words = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def folded(name: str) -> str:
    """A name without its case, accents, spacing or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name.casefold())))


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)


class _Named(_Entry):
    id: Id
    name: Words

    @model_validator(mode="before")
    @classmethod
    def _id_from_name(cls, given: Any) -> Any:
        if isinstance(given, dict) and "id" not in given:
            name = unicodedata.normalize("NFC", str(given.get("name") or "unnamed"))
            return {"id": re.sub(r"[\W_]+", "_", name.lower()).strip("_"), **given}
        return given


class Actor(_Named):
    aliases: tuple[Words, ...] = ()
    regions: tuple[str, ...] = ()
    """Its ISO 3166 codes. Every other country stands for "none of these" in training."""
    stems: tuple[Words, ...] = ()
    """How its accounts' handles spell it."""
    official: Words | None = None


class Group(_Named):
    official: tuple[Words, ...] = ()


class Label(_Named):
    description: Words
    questions: tuple[Words, ...] = ()
    examples: tuple[Words, ...] = ()
    """Posts that plainly have this label. Nothing is assumed of their other labels."""
    quote: Literal["clause", "phrase"] = "clause"
    """A phrase suits a label that lies in a few words."""

    @property
    def checklist(self) -> tuple[str, ...]:
        return self.questions or (self.description.rstrip("."),)

    @property
    def wording(self) -> str:
        return f"{self.name}: {self.description}"

    @property
    def definition_hash(self) -> str:
        """A hash that changes when the label is redefined, so that its weights are dropped."""
        return hashlib.sha256(f"{self.name}\n{self.description}".encode()).hexdigest()[:12]


class Technique(Label):
    group: Id | None = None
    official: tuple[Words, ...] = ()
    """Its spellings in the shared task's files. The first is the one that is written."""


class Narrative(Label):
    actor: Id | None = None
    """Without one, it is looked for in every post."""
    size: int | None = Field(default=None, exclude=True)
    covered_by: Id | None = Field(default=None, exclude=True)
    """`discover` notes these two for the reader. Labelling takes no notice of them."""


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
    format: Literal[1] = 1
    name: Words = "Untitled"
    version: Words = "1"
    extends: Literal["built-in"] | None = Field(default=None, exclude=True)
    """`load` puts the built-in entries before this codebook's own."""
    actors: tuple[Actor, ...] = ()
    groups: tuple[Group, ...] = ()
    techniques: tuple[Technique, ...] = ()
    narratives: tuple[Narrative, ...] = ()
    retired: tuple[Words, ...] = ()
    """How the labels that older gold files have, and this codebook has not, begin."""
    guidelines: str = ""
    """Where the line is, for a model that reads the definitions."""
    worked_examples: tuple[Probe, ...] = ()
    """Posts near that line, each with all of its techniques."""
    demonstrations: tuple[Demonstration, ...] = ()
    probes: tuple[Probe, ...] = ()

    @model_validator(mode="after")
    def _check(self) -> Self:
        def ids(sections: Sequence[str], *books: Codebook) -> list[str]:
            return [
                entry.id for book in books for name in sections for entry in getattr(book, name)
            ]

        inherited = [_built_in()] if self.extends else []
        if not ids(_LABELS, self, *inherited):
            raise yaml_errors.fault("there is neither a technique nor a narrative")
        for sections in (["actors"], ["groups"], _LABELS):
            taken = {*ids(sections, *inherited), *[PROPAGANDA] * (sections is _LABELS)}
            for section in sections:
                for n, entry in enumerate(getattr(self, section)):
                    if entry.id in taken:
                        raise yaml_errors.fault(
                            f"the id {entry.id} is already taken", section, n, "id"
                        )
                    taken.add(entry.id)
        for section, field, sections in (
            ("techniques", "group", ["groups"]),
            ("narratives", "actor", ["actors"]),
            ("probes", "labels", _LABELS),
            ("worked_examples", "labels", ["techniques"]),
        ):
            known = ids(sections, *inherited, self)
            for n, entry in enumerate(getattr(self, section)):
                named = getattr(entry, field) or ()
                if unknown := {*([named] if isinstance(named, str) else named)} - {*known}:
                    cause = f"this names the unknown {field.rstrip('s')} {min(unknown)}"
                    choices = f"The ids are: {', '.join(known) or 'none'}"
                    raise yaml_errors.fault(f"{cause}. {choices}", section, n, field)
        return self

    @classmethod
    def load(cls, path: str | Path | None = None) -> Codebook:
        """A YAML file with the questions that are kept beside it, or else the built-in codebook."""
        with explained():
            if not path:
                return _built_in()
            own = yaml_errors.load(cls, Path(path)).with_questions(kept_questions(Path(path)))
        if not own.extends:
            return own
        base = _built_in()
        joined = {
            name: getattr(base, name) + entries
            for name, entries in own
            if isinstance(entries, tuple)
        }
        guidelines = base.guidelines + own.guidelines
        return Codebook(name=own.name, version=own.version, guidelines=guidelines, **joined)

    def with_questions(self, by_wording: Mapping[str, tuple[str, ...]]) -> Self:
        """For the labels that have none."""

        def filled(label: Label) -> Label:
            questions = label.questions or by_wording.get(label.wording, ())
            return label.model_copy(update={"questions": questions})

        return self.model_copy(update={s: tuple(map(filled, getattr(self, s))) for s in _LABELS})

    def without(self, ids: Collection[str]) -> Self:
        """Without these labels, which may be all of them."""
        kept = {s: tuple(x for x in getattr(self, s) if x.id not in ids) for s in _LABELS}
        return self.model_copy(update=kept)

    @property
    def labels(self) -> tuple[Label, ...]:
        return (*self.techniques, *self.narratives)

    @property
    def definition_hashes(self) -> dict[str, str]:
        """The hash of each output's definition, in the order of the models' outputs."""
        definition_hashes = {label.id: label.definition_hash for label in self.labels}
        if not self.techniques:
            return definition_hashes
        root = "".join(sorted(technique.definition_hash for technique in self.techniques))
        return {PROPAGANDA: hashlib.sha256(root.encode()).hexdigest()[:12], **definition_hashes}

    @property
    def outputs(self) -> list[str]:
        """The id of everything that gets a probability."""
        return list(self.definition_hashes)

    def narratives_of(self, actor: str | None) -> list[Narrative]:
        return [narrative for narrative in self.narratives if narrative.actor in (None, actor)]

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


@cache
def _built_in() -> Codebook:
    return yaml_errors.load(Codebook, BUILT_IN)
