"""Judging a document passage by passage, with any system, and putting the outcomes together."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from itertools import chain, islice

from diplolens.codebook.schema import Codebook
from diplolens.graph.team import attributor_for
from diplolens.posts.passages import document_passages, is_document
from diplolens.posts.post import Post
from diplolens.screener.authors.attribution import Attributor
from diplolens.screener.fitted import MANIFEST, Fitted
from diplolens.screener.language import language_of
from diplolens.settings import Settings
from diplolens.signals.trace import DocumentVerdict, Evidence, Outcome, Passage, Step, Verdict

Judge = Callable[[list[Post]], list[Outcome]]


@dataclass(frozen=True)
class ByPassage:
    """Gives `judge` short posts and documents' passages, a batch at a time."""

    judge: Judge
    settings: Settings
    codebook: Codebook
    batch_size: int

    def __call__(self, posts: list[Post]) -> list[Outcome]:
        spans = [document_passages(post.text) if is_document(post) else [] for post in posts]
        if not any(spans):
            return self.judge(posts)
        found = self._outcomes(chain.from_iterable(map(self._parts, posts, spans)))
        return [
            _joined(own, [*islice(found, len(own))], self.codebook) if own else next(found)
            for own in spans
        ]

    def parts(self, post: Post) -> list[Post]:
        """What `judge` is given for this post."""
        return self._parts(post, document_passages(post.text) if is_document(post) else [])

    def _outcomes(self, parts: Iterator[Post]) -> Iterator[Outcome]:
        while batch := list(islice(parts, self.batch_size)):
            yield from self.judge(batch)

    def _parts(self, post: Post, spans: Sequence[tuple[int, int]]) -> list[Post]:
        """The passages as posts, all with the document's actor and language."""
        if not spans:
            return [post]
        kind = None if post.kind == "document" else post.kind
        whole = replace(post, kind=kind, language=post.language or language_of(post.text))
        parts = [replace(whole, text=post.text[start:end]) for start, end in spans]
        if post.country or post.attribution:
            return parts
        attribution = self._attributor.of_account(parts)
        return [replace(part, attribution=attribution) for part in parts]

    @cached_property
    def _attributor(self) -> Attributor:
        folder = self.settings.fitted
        own = folder is not None and (folder / MANIFEST).exists()  # A baseline has no author model.
        return attributor_for(self.settings, self.codebook, Fitted(folder if own else None))


def _joined(
    spans: Sequence[tuple[int, int]], outcomes: Sequence[Outcome], codebook: Codebook
) -> Outcome:
    """If any passage failed, so does the document."""
    calls = tuple(
        sorted({call for outcome in outcomes for step in outcome.steps for call in step.calls})
    )
    note = f"judged {len(spans)} passages alone. Each label's signals are those of its strongest"
    last = Step("passages", note, calls=calls)
    if failed := next((outcome for outcome in outcomes if outcome.verdict is None), None):
        return failed._replace(steps=[*failed.steps, last])
    verdicts = [outcome.verdict for outcome in outcomes if outcome.verdict]
    strongest = {label: _strongest(label, verdicts) for label in verdicts[0].probabilities}
    passages = [_passage(*span, own) for span, own in zip(spans, verdicts, strict=True)]
    given = {label for own in verdicts for label in (*own.techniques, *own.narratives)}
    leaning = {label for own in verdicts for label in own.leaning} - given
    verdict = DocumentVerdict(**{f.name: getattr(verdicts[0], f.name) for f in fields(Verdict)})
    verdict.techniques = [t.id for t in codebook.techniques if t.id in given]
    verdict.groups = codebook.groups_of(verdict.techniques)
    verdict.narratives = [n.id for n in codebook.narratives if n.id in given]
    verdict.leaning = [n.id for n in codebook.narratives if n.id in leaning]
    verdict.propaganda = any(own.propaganda for own in verdicts) or verdict.propaganda
    verdict.probabilities = {x: verdicts[index].probabilities[x] for x, index in strongest.items()}
    verdict.evidence = [
        e for x in verdict.labels for e in passages[strongest[x]].evidence if e.label == x
    ]
    verdict.asked, verdict.passages = sum(own.asked for own in verdicts), passages
    return Outcome(verdict, None, [*_steps(outcomes, strongest), last])


def _strongest(label: str, verdicts: Sequence[Verdict]) -> int:
    ranks = [(label in own.labels, own.probabilities[label]) for own in verdicts]
    return ranks.index(max(ranks))


def _passage(start: int, end: int, own: Verdict) -> Passage:
    quotes = [Evidence(label, start + first, start + last) for label, first, last in own.evidence]
    return Passage(
        start, end, own.techniques, own.narratives, own.leaning, own.probabilities, quotes
    )


def _steps(outcomes: Sequence[Outcome], strongest: dict[str, int]) -> list[Step]:
    """One step for each agent, with what it found about each label in that label's passage."""
    steps = {step.agent: step for step in outcomes[0].steps if step.kind == "actor"}
    for index in dict.fromkeys(strongest.values()):
        for step in outcomes[index].steps:
            if step.kind == "actor":
                continue
            merged = steps.get(step.agent, step._replace(signals=(), words=(), calls=()))
            signals = tuple(s for s in step.signals if strongest.get(s.label) == index)
            words = tuple(w for w in step.words if strongest.get(w.label) == index)
            own = strongest.get(step.label) == index if step.label else bool(signals)
            steps[step.agent] = (step if own else merged)._replace(
                signals=merged.signals + signals, words=merged.words + words
            )
    return list(steps.values())
