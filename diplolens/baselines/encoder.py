"""The official Task 1 baseline, with the other teams' ideas as options."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, product
from typing import NamedTuple

import numpy as np
import torch

from diplolens.baselines.classifier import Classifier, Item, loss
from diplolens.baselines.helpers import Helpers, Job
from diplolens.baselines.manifest import ANY_LANGUAGE, Baseline
from diplolens.baselines.recipes import EncoderRecipe
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.screener.language import common_languages, language_of
from diplolens.screener.training.blending import fit_thresholds
from diplolens.screener.training.examples import Example, split, target_matrix
from diplolens.screener.training.trainer import Hyper
from diplolens.signals.aggregator import families
from diplolens.signals.weights import Family

_log = logging.getLogger(__name__)


class Trial(NamedTuple):
    batch_size: int
    decay: float
    rate: float
    held_out_loss: float


def train(recipe: EncoderRecipe, job: Job) -> list[Trial]:
    examples, codebook, directory, helpers = job
    training, held_out = split(examples, recipe.seed)
    if not held_out:
        raise DiplolensError("There are too few posts to hold a tenth out. Label more.")
    wanted = target_matrix(held_out, codebook)
    training += _paraphrased(training, recipe.paraphrases, codebook, helpers)
    targets, trials = target_matrix(training, codebook), list[Trial]()

    def attempt(hyper: Hyper) -> tuple[float, list[list[float]]]:
        model = Classifier(recipe.encoder, targets.shape[1], recipe.tokens, recipe.features)
        model.learn(_items(training), targets, hyper, recipe.seed)
        log_odds = model.predict(_items(held_out))
        score = float(loss(torch.tensor(log_odds), torch.tensor(wanted)))
        if all(score < trial.held_out_loss for trial in trials):
            model.save(directory.work / f"{ANY_LANGUAGE}.safetensors")
        return score, log_odds.tolist()

    grid, outputs = list(product(recipe.batch_sizes, recipe.decays, recipe.rates)), {}
    for n, (size, decay, rate) in enumerate(grid, 1):
        _log.info("Trial %d of %d: batch %d, decay %g, rate %g.", n, len(grid), size, decay, rate)
        hyper = Hyper(recipe.epochs, size, rate, decay)
        score, log_odds = directory.once(f"trial {n}", partial(attempt, hyper))
        trials.append(trial := Trial(size, decay, rate, score))
        outputs[trial] = np.array(log_odds)
    best = outputs[min(trials, key=lambda t: t.held_out_loss)]
    scored: dict[Family, list[tuple[float, float]]] = defaultdict(list)
    for family, said, truth in zip(families(codebook).values(), best.T, wanted.T, strict=True):
        scored[family] += [pair for pair in zip(said, truth, strict=True) if pair[1] >= 0]
    manifest = Baseline(
        system="encoder",
        encoders={ANY_LANGUAGE: recipe.encoder},
        definition_hashes=codebook.definition_hashes,
        untaught=list(compress(codebook.outputs, map(all, np.isnan(targets).T))),
        tokens=recipe.tokens,
        thresholds=fit_thresholds(scored),
        features=recipe.features,
        columns=recipe.columns,
        emotions={},
        languages=common_languages([example.post for example in examples]),
    )
    manifest.install(directory, [trial._asdict() for trial in trials])
    return trials


def _items(examples: Sequence[Example]) -> list[Item]:
    return [Item(example.post.text, example.post.context or "") for example in examples]


def _paraphrased(
    examples: Sequence[Example], count: int, codebook: Codebook, helpers: Helpers
) -> list[Example]:
    """New wordings of the posts whose labels are rarest."""
    labelled = [
        (example, given)
        for example in examples
        if (
            given := [x for x, t in example.targets(codebook).items() if t == 1 and x != PROPAGANDA]
        )
    ]
    support = Counter(label for _, given in labelled for label in given)
    labelled.sort(key=lambda pair: min(map(support.__getitem__, pair[1])))
    by_language = defaultdict(list)
    for example, _ in labelled[:count]:
        by_language[example.post.language or language_of(example.post.text)].append(example)
    return [
        replace(example, post=replace(example.post, text=text))
        for language, own in by_language.items()
        for example, text in zip(
            own, helpers.paraphrase([e.post.text for e in own], language), strict=True
        )
        if text
    ]
