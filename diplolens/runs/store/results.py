"""Turning stored rows into results."""

from collections.abc import Iterable, Sequence, Set
from typing import Any, TypedDict, cast

import orjson

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.runs.store import reviews
from diplolens.runs.store.database import DAMAGED, decoding
from diplolens.signals.trace import Status

UNFINISHED = "not labelled yet: run the same command again"
SELECTED = """r.id, r.post, p.text, r.account, r.time, p.kind, r.skipped, v.error, v.verdict,
r.columns, r.cells"""
"""What `ResultFormatter.result` takes."""
_IN_EVERY_VERDICT = {
    *("actor", "actor_source", "language", "language_measured", "propaganda", "groups", "asked")
}


class Quote(TypedDict):
    label: str
    quote: str
    start: int
    end: int


class Result(TypedDict, total=False):
    """One row of output, as docs/formats.md describes it. The user's other columns follow."""

    id: str
    status: Status
    text: str
    account: str | None
    time: str | None
    repost: bool
    actor: str | None
    actor_name: str | None
    actor_source: str
    language: str | None
    language_measured: bool
    propaganda: bool | None
    groups: list[str]
    techniques: list[str]
    narratives: list[str]
    leaning: list[str]
    probabilities: dict[str, float]
    evidence: list[Quote]
    asked: int
    error: str | None
    review: reviews.Status | None
    model_techniques: list[str]
    model_narratives: list[str]
    model_leaning: list[str]


def status_of(skipped: str | None, error: str | None, verdict: object) -> tuple[Status, str | None]:
    if verdict:
        return "ok", None
    return ("failed", error) if error else ("skipped", skipped or UNFINISHED)


def read_verdict(stored: str, labels: Set[str]) -> dict[str, Any]:
    """A stored verdict, checked so that a damaged one gives a message and not a wrong label."""
    with decoding():
        verdict: dict[str, Any] = orjson.loads(stored)
        given = {label for label, _, _ in verdict["evidence"]}
        given.update(verdict["techniques"], verdict["narratives"], verdict["leaning"])
        known = given <= verdict["probabilities"].keys() <= labels
    if not known or not verdict.keys() >= _IN_EVERY_VERDICT:
        raise DiplolensError(DAMAGED)
    return verdict


class ResultFormatter:
    def __init__(
        self, codebook: Codebook, reviewed: reviews.Reviews, headers: dict[int, list[str]]
    ) -> None:
        """`headers` has each list of the user's column names, by the id that rows refer to."""
        self._codebook, self._reviews = codebook, reviewed
        self._labels = frozenset(codebook.outputs)
        self.fields = [f for f in Result.__annotations__ if reviewed or f not in reviews.FIELDS]
        renamed = self.rename([name for names in headers.values() for name in names])
        self._headers = {key: [renamed[name] for name in names] for key, names in headers.items()}
        self.other_columns = list(renamed.values())

    def rename(self, columns: Iterable[str]) -> dict[str, str]:
        """The output name of each of the user's columns: `input_` goes before one that clashes."""
        ours = {*self.fields, *(f"p_{label}" for label in self._labels)}
        renamed = {name: name for name in columns}
        taken = {*ours, *renamed}
        for name in renamed:
            while name in ours and renamed[name] in taken:
                renamed[name] = f"input_{renamed[name]}"
            taken.add(renamed[name])
        return renamed

    def result(self, row: Sequence[Any]) -> Result:
        id_, post, text, account, time, kind, skipped, error, verdict, columns, cells = row
        status, error = status_of(skipped, error, verdict)
        result = {"id": id_, "status": status, "text": text, "account": account, "time": time}
        result["repost"] = kind == "repost"
        if verdict:
            result |= read_verdict(verdict, self._labels)
            if self._reviews:
                result = reviews.reviewed(result, self._reviews.get(post), self._codebook)
            result["evidence"] = [
                Quote(label=label, quote=text[start:end], start=start, end=end)
                for label, start, end in result["evidence"]
            ]
        else:
            result["error"] = error
        with decoding():
            result.update(zip(self._headers[columns], orjson.loads(cells), strict=True))
        return cast("Result", result)
