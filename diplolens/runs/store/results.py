"""Turning stored rows into results."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from typing import Any, TypedDict, cast

import orjson

from diplolens.codebook.schema import PROPAGANDA, Codebook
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
DOCUMENT_FIELDS, PASSAGE_FIELDS = ("passages", "passage_shares"), ("document", "start", "end")
"""Only a run with documents has the first, and only its rows of passages the second."""


class Quote(TypedDict):
    label: str
    quote: str
    start: int
    end: int


class PassageLabels(TypedDict):
    start: int
    end: int
    techniques: list[str]
    narratives: list[str]
    leaning: list[str]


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
    passages: list[PassageLabels]
    passage_shares: dict[str, float]
    document: str
    start: int
    end: int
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
        self,
        codebook: Codebook,
        reviewed: reviews.Reviews,
        headers: dict[int, list[str]],
        extra: Sequence[str],
    ) -> None:
        """`headers` has each list of the user's column names, by the id that rows refer to.

        `extra` has those of the fields of documents and passages that the results will have.
        """
        self._codebook, self._reviews = codebook, reviewed
        self._labels = frozenset(codebook.outputs)
        absent = {*DOCUMENT_FIELDS, *PASSAGE_FIELDS, *(() if reviewed else reviews.FIELDS)} - {
            *extra
        }
        self.fields = [field for field in Result.__annotations__ if field not in absent]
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
            result["evidence"] = _quotes(result["evidence"], text)
            if passages := result.get("passages"):
                result |= _of_document(passages, result["probabilities"])
        else:
            result["error"] = error
        with decoding():
            result.update(zip(self._headers[columns], orjson.loads(cells), strict=True))
        return cast("Result", result)

    def passage_results(self, row: Sequence[Any]) -> Iterator[Result]:
        """A document's row for each passage, with the model's labels. A post is its own passage."""
        whole: dict[str, Any] = dict(self.result(row))
        text, place = whole["text"], {"document": whole["id"], "start": 0}
        *_, verdict, _, _ = row
        # In a run without documents, `passages` can only be one of the user's columns.
        if not (whole.pop("passages", None) and verdict and "passages" in orjson.loads(verdict)):
            yield cast("Result", whole | place | {"end": len(text)})
            return
        for field in ("passage_shares", "asked", *reviews.FIELDS):
            whole.pop(field, None)
        for number, own in enumerate(orjson.loads(verdict)["passages"], 1):
            start, end, techniques = own["start"], own["end"], own["techniques"]
            quotes = [
                (label, first - start, last - start) for label, first, last in own["evidence"]
            ]
            derived = {
                "id": f"{whole['id']}#{number}",
                "text": text[start:end],
                "propaganda": None if whole["propaganda"] is None else bool(techniques),
                "groups": self._codebook.groups_of(techniques),
                "evidence": _quotes(quotes, text[start:end]),
            }
            yield cast("Result", whole | place | own | derived)


def _quotes(evidence: Iterable[tuple[str, int, int]], text: str) -> list[Quote]:
    return [
        Quote(label=x, quote=text[start:end], start=start, end=end) for x, start, end in evidence
    ]


def _of_document(passages: list[dict[str, Any]], labels: Iterable[str]) -> dict[str, Any]:
    """The passages' labels, and the share of the passages that has each label."""
    counts = Counter(label for own in passages for label in own["techniques"] + own["narratives"])
    counts[PROPAGANDA] = sum(bool(own["techniques"]) for own in passages)
    return {
        "passages": [{key: own[key] for key in PassageLabels.__annotations__} for own in passages],
        "passage_shares": {label: round(counts[label] / len(passages), 4) for label in labels},
    }
