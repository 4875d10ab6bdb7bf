"""What a quick `fit` learns from: people's codes, kept apart from the model's own verdicts."""

import heapq
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.posts.post import Labels
from diplolens.posts.readers.record import Layout
from diplolens.posts.text import plain
from diplolens.runs.store.database import is_run
from diplolens.runs.store.run import Run
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.training.examples import LEANING, Example, draw, read_posts

_MOST_LLM_POSTS, _MOST_OTHER_POSTS = 1000, 300
"""The unreviewed posts that are taken from a run, with an LLM's verdicts to learn or without."""
Row = Mapping[str, Any]


@dataclass
class CodedPost:
    """Each target is 1 for yes, 0 for no, or `LEANING`."""

    example: Example
    codes: dict[str, float] = field(default_factory=dict)
    verdicts: dict[str, float] = field(default_factory=dict)
    """The model's, in a run. A code outranks it."""
    by_llm: bool = False
    """Whether that run had an LLM."""


def read_coded(
    sources: Sequence[Path], layout: Layout, attributor: Attributor, shipped: Collection[str]
) -> list[CodedPost]:
    """One for each text and actor. `shipped` are the labels that the screener knows."""
    found, codebook = dict[tuple[str, str | None], CodedPost](), attributor.codebook
    files = [source for source in sources if not is_run(source)]
    posts = [
        *(post for run in filter(is_run, sources) for post in _of_run(run, attributor, shipped)),
        *(
            CodedPost(example, _targets(example, codebook, shipped))
            for example in read_posts(files, layout, attributor)
        ),
    ]
    for post in posts:
        first = found.setdefault((post.example.post.text, post.example.actor), post)
        first.codes |= post.codes
    return list(found.values())


def _targets(example: Example, codebook: Codebook, shipped: Collection[str]) -> dict[str, float]:
    """Unlike in full training, a technique's target is known in posts that are not propaganda."""
    labels = example.labels
    narratives = {narrative.id for narrative in codebook.narratives}
    targets = {x: target for x, target in example.targets(codebook).items() if x in narratives}
    if labels.techniques is not None or labels.propaganda is False:
        known = (t.id for t in codebook.techniques if t.id not in labels.uncoded)
        targets |= {label: float(label in (labels.techniques or ())) for label in known}
    if PROPAGANDA in shipped and (propaganda := _propaganda(labels, codebook, shipped)) is not None:
        targets[PROPAGANDA] = float(propaganda)
    # The shipped probabilities are those of a clear yes.
    return {x: 0.0 if x in shipped and own == LEANING else own for x, own in targets.items()}


def _propaganda(labels: Labels, codebook: Codebook, shipped: Collection[str]) -> bool | None:
    """Whether the post has one of the screener's techniques. A new technique does not count."""
    own = {technique.id for technique in codebook.techniques if technique.id in shipped}
    if labels.techniques is None or own & labels.uncoded:
        return labels.propaganda
    return bool(own & labels.techniques)


def _of_run(path: Path, attributor: Attributor, shipped: Collection[str]) -> Iterator[CodedPost]:
    codebook = attributor.codebook
    with Run.open(path) as run:
        hashes = run.codebook.definition_hashes.items() & codebook.definition_hashes.items()
        same, by_llm = {PROPAGANDA, *dict(hashes)}, bool(run.settings["models"])
        rows = _sample(run, teaches=by_llm and not same <= {PROPAGANDA, *shipped})
    techniques = {technique.id for technique in codebook.techniques if technique.id in shipped}
    numbered = [{**row, "id": str(number)} for number, row in enumerate(rows)]
    examples = read_posts([numbered], Layout(), attributor) if rows else []
    for row, example in zip(rows, examples, strict=True):
        judged = same.difference(row.get("uncoded", ())) if row.get("review") else set()
        if row.get("review") and (
            techniques <= judged or bool(row["techniques"]) != bool(row["model_techniques"])
        ):
            judged.add(PROPAGANDA)
        post = CodedPost(example, by_llm=by_llm)
        for label, target in _targets(example, codebook, shipped).items():
            if label in same:
                (post.codes if label in judged else post.verdicts)[label] = target
        yield post


def _sample(run: Run, *, teaches: bool) -> list[Row]:
    """The reviewed rows, and a sample of the others, with those that the LLM read first."""
    reviewed = [row for row in run.labelled_rows() if row.get("review")] if run.reviews else []
    actors = {row["actor"] for row in reviewed}
    others = (
        row
        for row in run.labelled_rows()
        if row["status"] == "ok" and not row.get("review") and (teaches or row["actor"] in actors)
    )
    drawn = heapq.nsmallest(
        _MOST_LLM_POSTS if teaches else _MOST_OTHER_POSTS,
        others,
        key=lambda row: (teaches and not row["asked"], draw("sample", str(row["text"]))),
    )
    return [row for row in (*reviewed, *drawn) if plain(str(row["text"]))]
