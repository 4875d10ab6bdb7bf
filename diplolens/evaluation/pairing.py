"""Reading two sets of labels, and pairing their posts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.identity import Key, pair, pair_by_id, same_text
from diplolens.posts.post import Labels
from diplolens.posts.readers.labelled import Labelled, LabelReader
from diplolens.posts.readers.sources import Source, name_of
from diplolens.runs.store.database import is_run

UNKNOWN = Labels()


class Pair(NamedTuple):
    post: Labelled
    gold: Labels
    predicted: Labelled | None


class LabelSet(NamedTuple):
    name: str
    posts: list[Labelled]
    is_run: bool
    whose: str
    """Such as "the reviews in b.run"."""


def read_labels(source: Source, codebook: Codebook, *, gold: bool = False) -> LabelSet:
    """Of a reviewed run or output, the gold is its reviews, and the labels are the model's."""
    posts, name = list(LabelReader(codebook).read(source, gold=gold)), name_of(source)
    run = isinstance(source, str | Path) and is_run(Path(source))
    if gold and all(post.labels in (None, UNKNOWN) for post in posts):
        raise DiplolensError(
            f"{name} has no labels. They go in propaganda, techniques or narratives, "
            "or in a column for each label."
        )
    if posts and all(post.labels == UNKNOWN for post in posts):
        raise DiplolensError(f"{name} has no labels.")
    if not any(post.reviewed for post in posts):
        whose = f"the model's labels in {name}" if run else f"the labels in {name}"
    elif gold:
        whose = f"the reviews in {name}"
    else:
        whose = f"the model's labels in {name} (not its reviews)"
    return LabelSet(name, posts, run, whose)


def pair_up(labels: LabelSet, gold: LabelSet) -> list[Pair]:
    """A pair for each gold post whose labels are known."""
    by_text = all(any(post.text for post in side.posts) for side in (labels, gold))
    if not by_text:
        _check_numbering(labels, gold)
    if _in_same_order(labels.posts, gold.posts):
        others: Iterable[Labelled | None] = labels.posts
    else:
        found = _matched(labels, gold, by_text)
        others = (labels.posts[found[n]] if n in found else None for n in range(len(gold.posts)))
    pairs = []
    for post, other in zip(gold.posts, others, strict=True):
        if (known := post.labels) and known != UNKNOWN:
            if other and not (post.language and post.actor):
                language, actor = post.language or other.language, post.actor or other.actor
                post = post._replace(language=language, actor=actor)
            pairs.append(Pair(post, known, other))
    if not any(each.predicted for each in pairs):
        raise DiplolensError(f"No id of the gold is in {labels.name}, and no text.")
    return pairs


def _in_same_order(first: Sequence[Labelled], second: Sequence[Labelled]) -> bool:
    """Whether both have the same distinct ids and the same texts, in one order."""
    ours, theirs = ([post.id for post in side] for side in (first, second))
    same_ids = ours == theirs and all(ours) and len({*ours}) == len(ours)
    return same_ids and [post.text for post in first] == [post.text for post in second]


def _matched(labels: LabelSet, gold: LabelSet, by_text: bool) -> dict[int, int]:
    """The index in `labels` of each gold post that is there."""
    true, said = ([_key(post, by_text) for post in side.posts] for side in (gold, labels))
    found = pair(true, said)
    # A run numbers the rows that have no id, so its ids count only where no text matched.
    doubted = found if gold.is_run else pair_by_id(true, said, _agreeing(found, true, said))
    _check_texts(doubted, gold, labels)
    return found


def _key(post: Labelled, by_text: bool) -> Key:
    id_ = post.id or (None if by_text else str(post.number))
    return Key(id_, post.text, post.language, post.actor)


def _agreeing(pairs: dict[int, int], first: Sequence[Key], second: Sequence[Key]) -> dict[int, int]:
    """The pairs that have the same id and the same text."""
    keys = ((a, b, first[a], second[b]) for a, b in pairs.items())
    return {a: b for a, b, x, y in keys if x.id == y.id and same_text(x.text or "", y.text or "")}


def _check_numbering(labels: LabelSet, gold: LabelSet) -> None:
    """Rows with neither an id nor a text can only be paired in order."""
    for side in (gold, labels):
        if len(labels.posts) != len(gold.posts) and not all(post.id for post in side.posts):
            raise DiplolensError(
                f"{side.name} has rows with no id, and the files have {len(labels.posts):,} and "
                f"{len(gold.posts):,} rows, so they cannot be paired. Give both an id or a text."
            )


def _check_texts(pairs: dict[int, int], gold: LabelSet, labels: LabelSet) -> None:
    for true, said in ((gold.posts[a], labels.posts[b]) for a, b in pairs.items()):
        if true.labels and true.text and said.text and not same_text(true.text, said.text):
            raise DiplolensError(
                f"The id {true.id} has different texts in {gold.name} (“{true.text[:40]}”) and "
                f"{labels.name} (“{said.text[:40]}”). Correct it, or remove the gold's ids to "
                "pair the posts by text."
            )
