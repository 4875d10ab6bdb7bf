"""The first stage of `fit`: the encoder, the n-gram models, and their calibration."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.hub import fetch, pinned
from diplolens.posts.text import clauses, plain
from diplolens.screener.encoder import Encoder, Vocabulary
from diplolens.screener.fitted import AUTHORS, ENCODER, NGRAMS, Manifest
from diplolens.screener.language import common_languages
from diplolens.screener.reader import Reader
from diplolens.screener.tokens import context
from diplolens.screener.training.attributing import with_known_authors
from diplolens.screener.training.authors import fit_authors
from diplolens.screener.training.blending import Observation, fit_blends, fit_thresholds
from diplolens.screener.training.examples import FEWEST_EXAMPLES, Example, split, target_matrix
from diplolens.screener.training.export import export
from diplolens.screener.training.finetune import finetune
from diplolens.screener.training.linear import fit_ngrams
from diplolens.screener.training.recipe import Recipe
from diplolens.screener.training.trainer import Hyper
from diplolens.settings import Settings
from diplolens.signals.aggregator import families
from diplolens.signals.maths import logit
from diplolens.signals.weights import Blend

_log = logging.getLogger(__name__)
_C = 16


def fit_screener(
    posts: list[Example], codebook: Codebook, recipe: Recipe, work: Path, settings: Settings
) -> Manifest:
    """Write the models into `work`, and give the manifest that goes with them.

    Posts with no labels teach only the author model.
    """
    examples = [post for post in posts if post.targets(codebook)]
    train, held_out = split(examples, recipe.seed)
    outputs, vocabulary = codebook.outputs, Vocabulary(recipe.encoder)
    targets = target_matrix(train, codebook)
    learned = [o for o, column in zip(outputs, targets.T, strict=True) if (column == 1).any()]
    if not learned:
        raise DiplolensError("No post has any of the codebook's labels to learn from.")
    if missing := [output for output in outputs if output not in learned]:
        _log.warning("No example of %s. Only the LLM can find these.", ", ".join(missing))

    network = finetune(
        fetch(recipe.encoder, "config.json").parent,
        train,
        codebook,
        Hyper(recipe.epochs, 16, 1.2e-4, head_rate=2e-3),
        recipe.seed,
        checkpoint=work / "checkpoint.safetensors",
        progress=settings.progress,
    )
    sample = [vocabulary.tokenizer.windows(":", plain(e.post.text))[0].ids for e in train[:32]]
    export(network, sample, work / ENCODER)
    _log.info("Fitting the n-gram models.")
    ngrams = fit_ngrams([plain(example.post.text) for example in train], targets, _C)
    ngrams.save(work / NGRAMS)
    authors = fit_authors(with_known_authors(e.post for e in posts), codebook, recipe.seed)
    authors.save(work / AUTHORS)

    reader = Reader(Encoder(work / ENCODER, vocabulary), ngrams)
    seen = _observe(reader, held_out, codebook, settings)
    blends = fit_blends(seen, learned, codebook)
    family, scored = families(codebook), defaultdict(list)
    for label, target, encoder, words in seen:
        if blend := blends.get(label):
            log_odds = blend.encoder * encoder + blend.ngrams * words + blend.bias
            scored[family[label]].append((log_odds, target))
    for output, known in zip(outputs, (~np.isnan(targets)).sum(0).tolist(), strict=True):
        if output not in learned and known >= FEWEST_EXAMPLES:
            blends[output] = Blend(encoder=0, ngrams=0, bias=logit(0.5 / (known + 1)))
    return Manifest(
        base=pinned(recipe.encoder),
        base_digest=vocabulary.digest,
        recipe=recipe.hash(posts, codebook),
        definition_hashes=codebook.definition_hashes,
        blends=blends,
        thresholds=fit_thresholds(scored),
        actors={a.id: a.name for a in codebook.actors if a.id in authors.actors},
        languages=common_languages([example.post for example in examples]),
    )


def _observe(
    reader: Reader, examples: Sequence[Example], codebook: Codebook, settings: Settings
) -> list[Observation]:
    """Score with the int8 encoder that will be shipped, so that its rounding is calibrated too."""
    columns = {label: column for column, label in enumerate(codebook.outputs)}

    def observe(example: Example) -> list[Observation]:
        author = context(codebook.name_of(example.actor), example.post.kind)
        scores = reader.read(author, clauses(example.post.text)).log_odds
        return [
            Observation(label, t, *scores[:, columns[label]].tolist())
            for label, t in example.targets(codebook).items()
        ]

    with ThreadPoolExecutor(settings.threads) as pool:
        _log.info("Calibrating on %d held-out posts.", len(examples))
        return [observation for own in pool.map(observe, examples) for observation in own]
