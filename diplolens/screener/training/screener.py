"""The first stage of `fit`: the encoders, the n-gram models, and their calibration."""

import logging
from pathlib import Path

import numpy as np

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.hub import pinned
from diplolens.posts.text import plain
from diplolens.screener.fitted import (
    AUTHORS,
    ENCODER,
    HELD_OUT,
    NGRAMS,
    SECOND_ENCODER,
    Manifest,
    Second,
)
from diplolens.screener.language import common_languages
from diplolens.screener.ngrams import NgramModel
from diplolens.screener.training.attributing import with_known_authors
from diplolens.screener.training.authors import fit_authors
from diplolens.screener.training.blending import HeldOut
from diplolens.screener.training.examples import FEWEST_EXAMPLES, Example, split, target_matrix
from diplolens.screener.training.finetune import Tuner
from diplolens.screener.training.linear import fit_ngrams
from diplolens.screener.training.origins import real
from diplolens.screener.training.recipe import Recipe
from diplolens.screener.training.trainer import Hyper
from diplolens.settings import Settings
from diplolens.signals.aggregator import SignalAggregator
from diplolens.signals.maths import Floats, logit
from diplolens.signals.weights import Blend

_log = logging.getLogger(__name__)
_C = 16
_BATCH, _RATE = 16, 1.2e-4
_SECOND, _SECOND_RANK = Hyper(epochs=2, batch_size=_BATCH, rate=4e-4), 16
_LAST_PASS = 0.25
"""The share of the learning rate for the held-out posts, low enough to keep the calibration."""


def fit_screener(
    posts: list[Example], codebook: Codebook, recipe: Recipe, work: Path, settings: Settings
) -> Manifest:
    """Write the models into `work`, and return the manifest that goes with them.

    Posts with no labels teach only the author model.
    """
    examples = [post for post in posts if post.targets(codebook)]
    train, held_out = split(examples, recipe.seed)
    learned, blends = _learnable(target_matrix(train, codebook), codebook)
    checks = HeldOut(checked := real(held_out), codebook, learned)

    def tuned(base: str, name: str, hyper: Hyper, rank: int = 0) -> tuple[Floats, str]:
        """Train and export an encoder. Returns its held-out log-odds, and its base's digest."""
        tuner, shown = Tuner(base, codebook, recipe.seed, rank), settings.progress
        tuner.learn(train, hyper, work / f"{name}.checkpoint.safetensors", progress=shown)
        log_odds = tuner.predict(checked)
        last = hyper._replace(
            epochs=1, rate=hyper.rate * _LAST_PASS, head_rate=hyper.head_rate * _LAST_PASS
        )
        both = [*held_out, *train[: len(held_out)]] or train[:1]
        tuner.learn(both, last, work / f"{name}.last.safetensors", progress=shown)
        tuner.export(train, work / name)
        return log_odds, tuner.vocabulary.digest

    encoder, digest = tuned(recipe.encoder, ENCODER, Hyper(recipe.epochs, _BATCH, _RATE))
    _log.info("Fitting the n-gram models.")
    trial = _ngrams(train, codebook)
    ngrams = np.array([trial.log_odds(plain(e.post.text)) for e in checked]).reshape(encoder.shape)
    _ngrams(examples, codebook).save(work / NGRAMS)
    authors = fit_authors(with_known_authors(e.post for e in real(posts)), codebook, recipe.seed)
    authors.save(work / AUTHORS)

    fitted_blends, log_odds = checks.blends(encoder, ngrams)
    thresholds, second = checks.thresholds(log_odds), None
    recall = checks.recall(
        log_odds, SignalAggregator(codebook, frozenset(codebook.outputs), thresholds, {})
    )
    if recipe.second_encoder:
        said, its_digest = tuned(recipe.second_encoder, SECOND_ENCODER, _SECOND, _SECOND_RANK)
        rules, log_odds = checks.second_rules(log_odds, said)
        second = Second(base=pinned(recipe.second_encoder), base_digest=its_digest, rules=rules)
    np.save(work / HELD_OUT, log_odds.astype(np.float16))
    return Manifest(
        base=pinned(recipe.encoder),
        base_digest=digest,
        recipe=recipe.hash(posts, codebook),
        definition_hashes=codebook.definition_hashes,
        blends=fitted_blends | blends,
        thresholds=thresholds,
        actors={a.id: a.name for a in codebook.actors if a.id in authors.actors},
        languages=common_languages([example.post for example in real(examples)]),
        second=second,
        recall={label: share for label, share in recall.items() if label in learned},
    )


def _learnable(targets: Floats, codebook: Codebook) -> tuple[list[str], dict[str, Blend]]:
    """The labels that some post has, and a base rate for each that many posts are known to lack."""
    cases, known = (targets == 1).sum(0).tolist(), (~np.isnan(targets)).sum(0).tolist()
    counts = list(zip(codebook.outputs, cases, known, strict=True))
    if not (learned := [label for label, count, _ in counts if count]):
        raise DiplolensError("No post has any of the codebook's labels to learn from.")
    if missing := [label for label in codebook.outputs if label not in learned]:
        _log.warning("No example of %s. Only the LLM can find these.", ", ".join(missing))
    return learned, {
        label: Blend(encoder=0, ngrams=0, bias=logit(0.5 / (posts + 1)))
        for label, count, posts in counts
        if not count and posts >= FEWEST_EXAMPLES
    }


def _ngrams(examples: list[Example], codebook: Codebook) -> NgramModel:
    texts = [plain(example.post.text) for example in examples]
    return fit_ngrams(texts, target_matrix(examples, codebook), _C)
