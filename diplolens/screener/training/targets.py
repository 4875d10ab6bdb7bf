"""What the posts say about one label, and scoring decisions against that."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from diplolens.screener.heads import Figures, Score
from diplolens.screener.training.coded_posts import CodedPost
from diplolens.signals.maths import Floats

Mask = NDArray[np.bool_]
_VERDICT_COUNTS = 0.3
"""How much a run's unreviewed verdict counts, where a person's code counts 1."""
_FEWEST_CODED_CASES = 3
"""With fewer, a new label is also scored against an LLM's verdicts."""
_USUAL_CUT, _LOWEST_CUT = 0.25, 0.15
_USUAL_F1, _USUAL_F1_COUNTS = 0.35, 20
"""The F1 of a few cases is mostly chance, so it is drawn towards a usual one."""


class Targets:
    """`posts` marks those that say something. Every other array has an item for each of them."""

    def __init__(self, label: str, posts: Sequence[CodedPost], *, new: bool) -> None:
        self.posts = np.array([label in p.codes or label in p.verdicts for p in posts], bool)
        self._own = [post for post, known in zip(posts, self.posts, strict=True) if known]
        self.values = self.of(label)
        self._coded = np.array([label in post.codes for post in self._own], bool)
        self.counts = np.where(self._coded, 1, _VERDICT_COUNTS)
        self.evidence = self._coded | np.array([new and post.by_llm for post in self._own], bool)
        enough = (self.values[self._coded] == 1).sum() >= _FEWEST_CODED_CASES
        self._scored = self._coded if enough else self.evidence
        self._true = self.values[self._scored] == 1

    def of(self, label: str) -> Floats:
        """These posts' targets for any label, with 0 where they have none."""
        return np.array([(post.verdicts | post.codes).get(label, 0.0) for post in self._own])

    def has(self, cases: int, others: int) -> bool:
        """Whether there is any evidence, and this many posts with the label and without."""
        found = int((self.values == 1).sum())
        return bool(self.evidence.any()) and found >= cases and len(self.values) - found >= others

    def f1(self, said: Mask, usual_counts: int = 0) -> float:
        """1 if no post has the label and none is given it."""
        said = said[self._scored]
        total = said.sum() + self._true.sum() + usual_counts
        hits = 2 * (said & self._true).sum() + _USUAL_F1 * usual_counts
        return float(hits / total) if total else 1.0

    def figures(self, said: Mask) -> Figures:
        return Figures(f1=self.f1(said), mistakes=int((said[self._scored] != self._true).sum()))

    def decide(self, probabilities: Floats) -> tuple[Mask, float]:
        """The decisions and their cut. For F1, the best cut is half the F1 that can be reached."""
        reached = self.f1(probabilities >= _USUAL_CUT, _USUAL_F1_COUNTS)
        cut = round(max(reached / 2, _LOWEST_CUT), 3)
        return probabilities >= cut, cut

    def score(
        self, before: Mask | None = None, after: Mask | None = None, *, kept: bool = False
    ) -> Score:
        return Score(
            posts=len(self._true),
            cases=int(self._true.sum()),
            against="your codes" if self._coded[self._scored].all() else "the LLM",
            before=None if before is None else self.figures(before),
            after=None if after is None else self.figures(after),
            kept=kept,
        )
