"""The first stage of `fit`: the encoder, the n-gram models, and their calibration."""

import json
import logging
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tqdm.auto import tqdm

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.hub import fetch
from diplolens.posts.text import clauses, plain
from diplolens.screener.encoder import Encoder, Vocabulary
from diplolens.screener.fitted import AUTHORS, ENCODER, NGRAMS, Manifest
from diplolens.screener.language import common_languages
from diplolens.screener.reader import Reader
from diplolens.screener.tokens import context
from diplolens.screener.training.authors import fit_authors
from diplolens.screener.training.blending import Observation, fit_blends, fit_thresholds
from diplolens.screener.training.examples import FEWEST_EXAMPLES, Example, split, target_matrix
from diplolens.screener.training.export import export
from diplolens.screener.training.finetune import finetune
from diplolens.screener.training.linear import fit_ngrams
from diplolens.screener.training.recipe import Recipe
from diplolens.screener.training.windows import digest, lessons
from diplolens.settings import Settings
from diplolens.signals.aggregator import families
from diplolens.signals.maths import logit
from diplolens.signals.weights import Blend

_log = logging.getLogger(__name__)
_C = 16


def fit_screener(
    examples: list[Example], codebook: Codebook, recipe: Recipe, work: Path, settings: Settings
) -> Manifest:
    """Write the models into `work`, and give the manifest that goes with them."""
    train, held_out = split(examples, recipe.seed)
    outputs, vocabulary = list(codebook.definition_hashes), Vocabulary(recipe.encoder)
    targets = target_matrix(train, codebook)
    learned = [o for o, column in zip(outputs, targets.T, strict=True) if (column == 1).any()]
    if not learned:
        raise DiplolensError(
            "No post has any of the codebook's labels, so there is nothing to learn."
        )
    if missing := [output for output in outputs if output not in learned]:
        _log.warning("No example of %s. Only the LLM can find these.", ", ".join(missing))

    _fit_encoder(train, codebook, recipe, vocabulary, work, settings.progress)
    _log.info("Fitting the n-gram models.")
    ngrams = fit_ngrams([plain(example.post.text) for example in train], targets, _C)
    ngrams.save(work / NGRAMS)
    if authors := fit_authors(examples, codebook, recipe.seed):
        authors.save(work / AUTHORS)

    seen = _observe(
        Reader(Encoder(work / ENCODER, vocabulary), ngrams), held_out, codebook, settings
    )
    blends, family, scored = (
        fit_blends(seen, learned, codebook),
        families(codebook),
        defaultdict(list),
    )
    for label, target, encoder, words in seen:
        if blend := blends.get(label):
            scored[family[label]].append(
                (blend.encoder * encoder + blend.ngrams * words + blend.bias, target)
            )
    for output, known in zip(outputs, (~np.isnan(targets)).sum(0).tolist(), strict=True):
        if output not in learned and known >= FEWEST_EXAMPLES:
            blends[output] = Blend(encoder=0, ngrams=0, bias=logit(0.5 / (known + 1)))
    return Manifest(
        base=recipe.encoder,
        base_digest=vocabulary.digest,
        recipe=recipe.hash(examples, codebook),
        definition_hashes=codebook.definition_hashes,
        blends=blends,
        thresholds=fit_thresholds(scored),
        actors={a.id: a.name for a in codebook.actors if authors and a.id in authors.actors},
        languages=common_languages([example.post for example in examples]),
    )


def _fit_encoder(
    train: Sequence[Example],
    codebook: Codebook,
    recipe: Recipe,
    vocabulary: Vocabulary,
    work: Path,
    progress: bool,
) -> None:
    config_file = fetch(recipe.encoder, "config.json")
    config = json.loads(config_file.read_bytes())
    if (config.get("model_type"), config.get("hidden_act")) != ("bert", "gelu"):
        raise DiplolensError(f"The screener needs a BERT encoder, and {recipe.encoder} is not one.")
    made = lessons(train, codebook, vocabulary.tokenizer)
    checkpoints = work / digest(made, recipe.encoder, recipe.epochs, recipe.seed)
    checkpoints.mkdir(exist_ok=True)
    weights = finetune(
        config_file.parent,
        made,
        checkpoints,
        epochs=recipe.epochs,
        seed=recipe.seed,
        progress=progress,
    )
    export(weights, config, work / ENCODER)


def _observe(
    reader: Reader, examples: Sequence[Example], codebook: Codebook, settings: Settings
) -> list[Observation]:
    """Score with the int8 encoder that will be shipped, so that its rounding is calibrated too."""
    columns = {label: column for column, label in enumerate(codebook.definition_hashes)}

    def observe(example: Example) -> list[Observation]:
        post = example.post
        scores = reader.read(
            context(codebook.name_of(example.actor), post.kind), clauses(post.text)
        ).log_odds
        return [
            Observation(label, t, *scores[:, columns[label]].tolist())
            for label, t in example.targets(codebook).items()
        ]

    with ThreadPoolExecutor(settings.threads) as pool:
        results = tqdm(
            pool.map(observe, examples),
            "Calibrating",
            len(examples),
            unit="post",
            disable=not settings.progress,
        )
        return [observation for own in results for observation in own]
