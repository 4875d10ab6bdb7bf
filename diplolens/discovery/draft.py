"""The draft codebook, and the list of each narrative's posts."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from itertools import count
from typing import IO, Any

import orjson
import yaml

from diplolens.codebook.schema import Actor, Codebook, Narrative
from diplolens.discovery.claims import Claim, typical
from diplolens.discovery.corpus import Corpus
from diplolens.discovery.phrases import KeyPhrases

_HEADER = """\
# A draft by `diplolens discover`. Read each narrative's examples, then reword it or delete it.
# `size` counts its posts. Most of those of a narrative with `covered_by` already have that label.
# The examples are quoted from your posts, so share this file only as you would share those.
"""
_EXAMPLES = 3
_COVERED = 0.5


class Draft:
    """The codebook that the run was labelled with, and a new narrative for each claim."""

    def __init__(self, corpus: Corpus, claims: Sequence[Claim], base: Codebook) -> None:
        self._corpus, self._claims, self._base = corpus, claims, base
        self._phrases = KeyPhrases(corpus)
        self.actors = list(base.actors)
        self.narratives: list[Narrative] = []
        for claim in claims:
            self.narratives.append(self._narrative(claim))

    def _narrative(self, claim: Claim) -> Narrative:
        passages = [self._corpus.passages[member] for member in claim.members]
        name, description = claim.wording or self._phrases.wording(claim)
        actor = claim.actor and self._actor_id(claim.actor)
        taken = {label.id for label in (*self._base.labels, *self.narratives)}
        labels = Counter(label for passage in passages for label in passage.narratives)
        commonest = labels.most_common(1)
        examples = typical(self._corpus, claim.members, _EXAMPLES)
        return Narrative(
            id=_numbered(f"{actor}_new" if actor else "new", taken),
            actor=actor,
            name=name,
            description=description,
            size=len({passage.row for passage in passages}),
            covered_by=next((x for x, n in commonest if n >= _COVERED * len(passages)), None),
            examples=tuple(self._corpus.passages[member].text for member in examples),
        )

    def _actor_id(self, name: str) -> str:
        """The id of the actor of this name, who is added if the codebook lacks them."""
        if known := next((actor for actor in self.actors if actor.name == name), None):
            return known.id
        id_, taken = re.sub(r"\W+", "_", name).strip("_"), {actor.id for actor in self.actors}
        self.actors.append(Actor(id=_numbered(id_, taken) if id_ in taken else id_, name=name))
        return self.actors[-1].id

    def write_codebook(self, file: IO[bytes]) -> None:
        sections = _own_sections(self._base.model_copy(update={"actors": tuple(self.actors)}))
        earlier = sections.pop("narratives", [])
        parts = [_HEADER, _yaml({"format": 1, **sections}), "narratives:\n"]
        parts += [_yaml([entry]) for entry in earlier]
        for claim, narrative in zip(self._claims, self.narratives, strict=True):
            fields = ("id", "actor", "name", "description", "size", "covered_by", "examples")
            entry = {name: value for name in fields if (value := getattr(narrative, name))}
            parts += ["\n", self._comment(claim), _yaml([entry])]
        file.write("".join(parts).encode())

    def _comment(self, claim: Claim) -> str:
        if not claim.wording:
            return "# Named by its key phrases. Reword it as a claim.\n"
        if not claim.checked:
            return "# The LLM worded this, and did not check it.\n"
        return f"# The LLM read {claim.checked} of its posts, and {claim.confirmed} fit.\n"

    def write_members(self, file: IO[bytes]) -> None:
        """A row for each row of the input. A document's also has its passages that are in any."""
        found = defaultdict[int, dict[tuple[int, int] | None, list[str]]](dict)
        for claim, narrative in zip(self._claims, self.narratives, strict=True):
            for member in claim.members:
                passage = self._corpus.passages[member]
                found[passage.row].setdefault(passage.span, []).append(narrative.id)
        for number, (id_, status) in enumerate(self._corpus.rows):
            own = found.get(number, {})
            narratives = sorted({label for labels in own.values() for label in labels})
            row: dict[str, Any] = {"id": id_, "narratives": narratives}
            if spans := sorted(filter(None, own)):
                row["passages"] = [
                    {"start": a, "end": b, "narratives": own[a, b]} for a, b in spans
                ]
            if status != "ok":
                row["status"] = status
            file.write(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE))


def _numbered(stem: str, taken: Collection[str]) -> str:
    return next(id_ for number in count(1) if (id_ := f"{stem}{number}") not in taken)


def _own_sections(codebook: Codebook) -> dict[str, Any]:
    """The codebook as plain data. If it holds all of the built-in one, it extends that instead."""
    built_in = Codebook.load()
    lists = {name: entries for name, entries in built_in if isinstance(entries, tuple)}
    sections: dict[str, Any] = {"name": "Draft"}
    if all(getattr(codebook, name)[: len(entries)] == entries for name, entries in lists.items()):
        own = {name: getattr(codebook, name)[len(entries) :] for name, entries in lists.items()}
        own["guidelines"] = codebook.guidelines.removeprefix(built_in.guidelines)
        codebook, sections["extends"] = codebook.model_copy(update=own), "built-in"
    dumped = codebook.model_dump(mode="json", exclude_defaults=True, exclude={"name", "version"})
    return sections | dumped


def _yaml(value: object) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=100)
