"""PropaLTL (Casavantes and others, IberLEF 2024): is a post propaganda, in each language?"""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from statistics import fmean, pstdev
from typing import NamedTuple, get_args

import numpy as np
from scipy.stats import entropy
from sklearn.metrics import f1_score

from diplolens.baselines.classifier import Classifier, Item
from diplolens.baselines.helpers import LANGUAGES, Job
from diplolens.baselines.manifest import Baseline, second_segment
from diplolens.baselines.recipes import PropaLTLRecipe, Variant
from diplolens.codebook.schema import PROPAGANDA, folded
from diplolens.errors import DiplolensError
from diplolens.posts.post import handle
from diplolens.posts.text import plain
from diplolens.screener.language import language_of
from diplolens.screener.training.examples import FEWEST_EXAMPLES, Example, split
from diplolens.screener.training.trainer import Hyper

_log = logging.getLogger(__name__)
_HELD_OUT = 0.15
_JUDGES, _MAJORITY = 5, 3
_SHARES = (0.25, 0.5, 0.75)


class Spread(NamedTuple):
    """F1 of the propaganda class on the held-out posts, over the seeds."""

    mean: float
    deviation: float


@dataclass(frozen=True)
class Addition:
    """What a set of translations adds to a language's own propaganda posts."""

    posts: int
    accounts: int
    shared_accounts: int
    """Those of its accounts that the language's own training posts have too."""
    divergence: float | None
    """Kullback-Leibler divergence of its terms from theirs, in bits."""


@dataclass(frozen=True)
class Study:
    trained_on: int
    held_out: int
    runs: dict[str, Spread]
    curve: dict[str, Spread]
    """The plain run, by the share of the training posts that it had."""
    additions: dict[str, Addition]


def train(recipe: PropaLTLRecipe, job: Job) -> dict[str, Study]:
    examples, codebook, directory, _ = job
    by_language: dict[str | None, list[Example]] = {language: [] for language in LANGUAGES}
    for example in examples:
        if PROPAGANDA in example.targets(codebook):
            language = example.post.language or language_of(example.post.text)
            by_language.get(language, []).append(example)
    for language, name in LANGUAGES.items():
        if (count := len(by_language[language])) < FEWEST_EXAMPLES:
            raise DiplolensError(
                f"PropaLTL needs {FEWEST_EXAMPLES} posts in {name} that are labelled for "
                f"propaganda, and there are {count}."
            )
    splits = {language: split(by_language[language], 0, _HELD_OUT) for language in LANGUAGES}
    studies = {
        own: _Language(own, other, *splits[own], splits[other][0], recipe, job).study()
        for own, other in zip(LANGUAGES, reversed(LANGUAGES), strict=True)
    }
    manifest = Baseline(
        system="propaltl",
        encoders=recipe.encoders,
        definition_hashes={PROPAGANDA: codebook.definition_hashes[PROPAGANDA]},
        untaught=[],
        tokens=recipe.tokens,
        emotions=recipe.emotions if "context" in recipe.keep else {},
        languages=[*LANGUAGES],
    )
    manifest.install(directory, {language: asdict(study) for language, study in studies.items()})
    return studies


@dataclass(frozen=True)
class _Language:
    language: str
    other: str
    training: list[Example]
    held_out: list[Example]
    foreign: list[Example]
    recipe: PropaLTLRecipe
    job: Job

    def study(self) -> Study:
        # The plain run's models are also the filter's judges.
        votes = [self._run("plain", seed)["votes"] for seed in range(_JUDGES)]
        passed = np.sum(votes, 0) >= _MAJORITY
        filtered = [e for e, kept in zip(self._translated, passed, strict=True) if kept]
        added = {"translated": self._translated, "filtered": filtered}
        runs = {
            variant: self._averaged(variant, added.get(variant.partition("-")[0], []))
            for variant in get_args(Variant)
        }
        curve = {f"{share:.0%}": self._averaged("plain", [], share) for share in _SHARES}
        return Study(
            len(self.training),
            len(self.held_out),
            runs,
            curve | {"100%": runs["plain"]},
            {name: _addition(own, self.training) for name, own in added.items()},
        )

    @cached_property
    def _translated(self) -> list[Example]:
        chosen = [e for e in self.foreign if e.labels.propaganda][: self.recipe.translations]
        texts, by = [e.post.text for e in chosen], self.recipe.translators[self.language]
        written = self.job.directory.once(
            f"{self.language} translations",
            partial(self.job.helpers.translate, texts, self.other, self.language, by),
        )
        return [
            replace(example, post=replace(example.post, text=text, language=self.language))
            for example, text in zip(chosen, written, strict=True)
            if text
        ]

    @cached_property
    def _emotions(self) -> dict[str, str | None]:
        texts = [e.post.text for e in (*self.training, *self.held_out, *self._translated)]
        find = partial(self.job.helpers.emotions, texts, self.recipe.emotions[self.language])
        found = self.job.directory.once(f"{self.language} emotions", find)
        return dict(zip(texts, found, strict=True))

    def _items(self, examples: Sequence[Example], variant: Variant) -> list[Item]:
        if "context" not in variant:
            return [Item(e.post.text) for e in examples]
        name = self.job.codebook.name_of
        return [
            Item(text, second_segment(name(e.actor), e.post.kind, self._emotions[text]))
            for e in examples
            for text in [e.post.text]
        ]

    def _averaged(self, variant: Variant, added: list[Example], share: float = 1.0) -> Spread:
        truth = [bool(example.labels.propaganda) for example in self.held_out]
        scores = [
            float(f1_score(truth, self._run(variant, seed, added, share)["said"], zero_division=0))
            for seed in range(self.recipe.seeds)
        ]
        return Spread(fmean(scores), pstdev(scores))

    def _run(
        self, variant: Variant, seed: int, added: Sequence[Example] = (), share: float = 1.0
    ) -> dict[str, list[bool]]:
        recipe, name = self.recipe, f"{self.language}, {variant}, {share:.0%}, seed {seed}"

        def work() -> dict[str, list[bool]]:
            judged = self._translated if (variant, share) == ("plain", 1) else []
            posts = [*self.training[: round(share * len(self.training))], *added]
            _log.info("Training %s, on %d posts.", name, len(posts))
            model = Classifier(recipe.encoders[self.language], 1, recipe.tokens)
            targets = np.array([[example.labels.propaganda] for example in posts], float)
            hyper = Hyper(recipe.epochs, recipe.batch_size, recipe.rate)
            model.learn(self._items(posts, variant), targets, hyper, seed)
            if (variant, share, seed) == (recipe.keep, 1, 0):
                model.save(self.job.directory.work / f"{self.language}.safetensors")
            return {
                key: (model.predict(self._items(own, variant))[:, 0] > 0).tolist()
                for key, own in (("said", self.held_out), ("votes", judged))
            }

        found: dict[str, list[bool]] = self.job.directory.once(name, work)
        return found


def _addition(added: Sequence[Example], own: Sequence[Example]) -> Addition:
    sides = added, [example for example in own if example.labels.propaganda]
    new, known = ({handle(e.post.account) for e in s if e.post.account} for s in (added, own))
    terms = [Counter(folded(w) for e in side for w in plain(e.post.text).split()) for side in sides]
    vocabulary = sorted({*terms[0], *terms[1]} - {""})
    # One is added to every count, as a term that only one side has would make it infinite.
    counts = [[side[term] + 1 for term in vocabulary] for side in terms]
    divergence = float(entropy(counts[0], counts[1], base=2)) if all(sides) else None
    return Addition(len(added), len(new), len(new & known), divergence)
