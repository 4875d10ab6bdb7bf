"""`review agreement`: how far blind coders agree with each other, and with the model."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

from diplolens.codebook.schema import PROPAGANDA
from diplolens.errors import DiplolensError, explained
from diplolens.evaluation.reliability import Reliability, reliability
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.reviews import Code, disputes, settlements
from diplolens.runs.store.run import Run
from diplolens.signals.maths import Floats


@dataclass(frozen=True)
class PairAgreement(Reliability):
    coders: tuple[str, str]


@dataclass(frozen=True)
class LabelAgreement(Reliability):
    """Among all the coders."""

    pairs: list[PairAgreement]
    against_model: dict[str, Reliability]
    """Between each coder and the model."""


@dataclass(frozen=True)
class Disagreement:
    id: str
    text: str
    label: str
    codes: dict[str, bool]
    settled: bool | None
    """What it was settled as, if it has been."""


@dataclass(frozen=True)
class Agreement:
    coders: dict[str, int]
    """The posts that each has coded blind."""
    labels: dict[str, LabelAgreement]
    """Of the codes as they were given blind. Settling a disagreement does not change them."""
    propaganda: LabelAgreement | None
    """Whether a post has any technique, by the coders who coded it for all of them."""
    disagreements: list[Disagreement]


def review_agreement(run: str | Path) -> Agreement:
    """Alpha and kappa for each label that was coded blind, and the coders' disagreements."""
    with explained(), Run.open(run) as stored:
        found = agreement_of(Catalogue.whole(stored))
        if not found.coders:
            seen = " Its reviews were made with the model's labels in sight." * bool(stored.reviews)
            raise DiplolensError(
                f"{run} has no blind codes.{seen} Start with `review sheet`, or R in the debugger."
            )
    return found


def agreement_of(catalogue: Catalogue) -> Agreement:
    """It has no coders and no labels if nothing was coded blind."""
    stored, codebook = catalogue.run.reviews.codes, catalogue.run.codebook
    entries = [*{e.post: e for e in reversed(catalogue.entries) if e.post in stored}.values()][::-1]
    blind = [{c.coder: c for c in stored[e.post] if c.kind == "blind"} for e in entries]
    coders = dict(sorted(Counter(coder for own in blind for coder in own).items()))

    def of(label: str, parts: frozenset[str]) -> LabelAgreement | None:
        codes = np.array([[_value(own.get(coder), parts) for coder in coders] for own in blind])
        if np.isnan(codes).all():
            return None
        return _label_agreement(codes, np.array([_model(e, label) for e in entries]), [*coders])

    labels = {x.id: found for x in codebook.labels if (found := of(x.id, frozenset([x.id])))}
    techniques = frozenset(technique.id for technique in codebook.techniques)
    propaganda = of(PROPAGANDA, techniques) if techniques else None
    return Agreement(coders, labels, propaganda, [*_disagreements(entries, stored)])


def _value(code: Code | None, labels: frozenset[str]) -> float:
    """1 if the coder gave any of the labels, and NaN unless they coded all. A leaning is no."""
    return float(bool(code.marks.yes & labels)) if code and labels <= code.judged else np.nan


def _model(entry: Entry, label: str) -> float:
    said = bool(entry.propaganda) if label == PROPAGANDA else label in entry.model.yes
    return float(said) if label in entry.applying else np.nan


def _label_agreement(codes: Floats, model: Floats, coders: Sequence[str]) -> LabelAgreement:
    pairs = [
        PairAgreement(**vars(reliability(codes[:, [a, b]])), coders=(coders[a], coders[b]))
        for a, b in combinations(range(len(coders)), 2)
    ]
    against = {coder: reliability(np.c_[codes[:, n], model]) for n, coder in enumerate(coders)}
    return LabelAgreement(**vars(reliability(codes)), pairs=pairs, against_model=against)


def _disagreements(
    entries: Sequence[Entry], stored: Mapping[int, Sequence[Code]]
) -> Iterator[Disagreement]:
    for entry in entries:
        settled = settlements(stored[entry.post])
        for label, votes in disputes(stored[entry.post]).items():
            outcome = settled[label] == "yes" if label in settled else None
            yield Disagreement(entry.id, entry.text, label, votes, outcome)
