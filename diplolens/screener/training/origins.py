"""Who labelled each target, and joining a model's labels to the primary ones."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np

from diplolens.codebook.schema import Codebook
from diplolens.screener.ngrams import Ints
from diplolens.screener.training.examples import Example
from diplolens.signals.aggregator import families
from diplolens.signals.weights import Family


class Origin(IntEnum):
    PRIMARY = 0
    """These decide where the line is."""
    MODEL = 1
    INVENTED = 2
    """Model-labelled too. They are plainer than real posts, so nothing is calibrated on them."""


def joined(
    examples: Sequence[Example], more: Iterable[Example], origin: Origin, codebook: Codebook
) -> list[Example]:
    """A post that is in both keeps its labels, and gains only those that it lacked."""
    found, places = list(examples), dict[tuple[str, str | None], list[int]]()
    for index, example in enumerate(examples):
        places.setdefault((example.post.text, example.actor), []).append(index)
    for extra in more:
        if not (own := places.get((extra.post.text, extra.actor))):
            every: dict[Family, int] = {
                "propaganda": origin,
                "technique": origin,
                "narrative": origin,
            }
            found.append(replace(extra, origins=every))
        for index in own or ():
            found[index] = _filled(found[index], extra, origin, codebook)
    return found


def _filled(example: Example, extra: Example, origin: Origin, codebook: Codebook) -> Example:
    labels, origins, given = example.labels, dict(example.origins), extra.labels
    if labels.propaganda is None and given.propaganda is not None:
        labels, origins["propaganda"] = replace(labels, propaganda=given.propaganda), origin
    if labels.propaganda and not labels.techniques and given.techniques:
        labels, origins["technique"] = replace(labels, techniques=given.techniques), origin
    if labels.narratives is None and given.narratives is not None:
        labels = replace(labels, narratives=given.narratives, leaning=given.leaning)
        origins["narrative"] = origin
    family, filled = families(codebook), origins.keys() - example.origins.keys()
    uncoded = labels.uncoded | {label for label in given.uncoded if family[label] in filled}
    return replace(example, labels=replace(labels, uncoded=uncoded), origins=origins)


def origin_matrix(examples: Sequence[Example], codebook: Codebook) -> Ints:
    """The origin of each cell of the target matrix."""
    columns = families(codebook).values()
    rows = [
        [example.origins.get(family, Origin.PRIMARY) for family in columns] for example in examples
    ]
    return np.array(rows, np.int64).reshape(len(examples), len(columns))


def real(examples: Iterable[Example]) -> list[Example]:
    return [example for example in examples if Origin.INVENTED not in example.origins.values()]
