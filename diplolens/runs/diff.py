"""What changed between two runs, and which signals did it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diplolens.codebook.schema import PROPAGANDA
from diplolens.errors import explained
from diplolens.posts.identity import Key, pair
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.reviews import Marks
from diplolens.runs.store.run import Run, Trace

_CAUSES = 3
_FAINTEST_CAUSE = 0.005


@dataclass(frozen=True)
class Cause:
    """A signal whose weight changed. None where a run did not have it."""

    label: str
    source: str
    before: float | None
    after: float | None

    @property
    def shift(self) -> float:
        return (self.after or 0.0) - (self.before or 0.0)


@dataclass(frozen=True)
class Change:
    subject: str
    """A label, or "actor", "status" or "text"."""
    before: str | None
    after: str | None
    probabilities: tuple[float | None, float | None] = (None, None)
    causes: tuple[Cause, ...] = ()


@dataclass(frozen=True)
class Changed:
    id: str
    text: str
    changes: list[Change]


@dataclass
class Diff:
    settings: dict[str, tuple[Any, Any]]
    compared: int = 0
    only_first: int = 0
    only_second: int = 0
    changed: int = 0
    """Posts on which the models differ. Reviews play no part in it."""
    gained: Counter[str] = field(default_factory=Counter)
    lost: Counter[str] = field(default_factory=Counter)
    posts: list[Changed] = field(default_factory=list)
    reviews_differ: int = 0
    """Posts that one run has reviewed and the other has not, or has reviewed otherwise."""


def diff(first: str | Path, second: str | Path, *, limit: int | None = None) -> Diff:
    """Compare the models' verdicts. `limit` bounds `posts`, and not the counts."""
    with explained(), Run.open(first) as before, Run.open(second) as after:
        settings = _described(before), _described(after)
        both = {key: (settings[0].get(key), settings[1].get(key)) for s in settings for key in s}
        found = Diff({key: values for key, values in both.items() if values[0] != values[1]})
        olds, news = Catalogue.whole(before).entries, Catalogue.whole(after).entries
        pairs = pair([*map(_key, news)], [*map(_key, olds)])
        found.compared = len(pairs)
        found.only_first, found.only_second = len(olds) - len(pairs), len(news) - len(pairs)
        for new, old in ((news[a], olds[b]) for a, b in sorted(pairs.items())):
            found.reviews_differ += _marks(before, old) != _marks(after, new)
            if _verdict(old) == _verdict(new):
                continue
            found.changed += 1
            if old.status == new.status:
                found.gained.update(new.model.yes - old.model.yes)
                found.lost.update(old.model.yes - new.model.yes)
            if limit is None or len(found.posts) < limit:
                traces = before.trace_at(old.position), after.trace_at(new.position)
                found.posts.append(Changed(new.id, new.text, list(changes(*traces))))
        return found


def _key(entry: Entry) -> Key:
    return Key(entry.id, entry.text, entry.language, entry.actor)


def _marks(run: Run, entry: Entry) -> Marks | None:
    return review.marks if (review := run.reviews.get(entry.post)) else None


def _verdict(entry: Entry) -> tuple[object, ...]:
    return entry.status, entry.actor, entry.propaganda, entry.model


def _described(run: Run) -> dict[str, Any]:
    shown = run.settings
    models = {f"{role} model": model["name"] for role, model in shown.pop("models").items()}
    del shown["inputs"]
    return shown | models | {f"meaning of {x.id}": x.description for x in run.codebook.labels}


def changes(before: Trace, after: Trace) -> Iterator[Change]:
    old, new = dict[str, Any](before.result), dict[str, Any](after.result)
    for subject in ("text", "status", "actor"):
        if old.get(subject) != new.get(subject):
            yield Change(subject, old.get(subject), new.get(subject))
            if subject == "status":
                return
    chances = old.get("probabilities", {}), new.get("probabilities", {})
    techniques = {x for r in (old, new) for x in r.get("model_techniques", r.get("techniques", ()))}
    for label in dict.fromkeys([*chances[0], *chances[1]]):
        if (was := before.decision(label)) != (now := after.decision(label)):
            bearing = (label, PROPAGANDA) if label in techniques else (label,)
            probabilities = chances[0].get(label), chances[1].get(label)
            yield Change(label, was, now, probabilities, _causes(bearing, before, after))


def _causes(labels: tuple[str, ...], *traces: Trace) -> tuple[Cause, ...]:
    old, new = (
        {(label, s.source): s.weight for label in labels for s in trace.signals(label)}
        for trace in traces
    )
    causes = [Cause(*key, old.get(key), new.get(key)) for key in old | new]
    causes.sort(key=lambda cause: -abs(cause.shift))
    return tuple(cause for cause in causes[:_CAUSES] if abs(cause.shift) >= _FAINTEST_CAUSE)
