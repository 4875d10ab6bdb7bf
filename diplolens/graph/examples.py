"""`--examples`: the user's labelled posts, as part of a remote model's prompt."""

from collections import Counter
from pathlib import Path

from diplolens.agents.examiner import worked
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.errors import DiplolensError
from diplolens.posts.readers.record import Layout
from diplolens.screener.training.examples import read_examples

_MOST_POSTS = 300
_FIRST_OF_EACH = 10


def examples_prompt(path: Path, codebook: Codebook) -> str:
    """A seeded sample, in which a rare label has its posts too."""
    seen, first, rest = Counter[str](), list[str](), list[str]()
    for example in sorted(read_examples([path], codebook, Layout()), key=lambda e: e.draw("shot")):
        targets = example.targets(codebook)
        if targets.get(PROPAGANDA) and not example.labels.techniques:
            continue  # Its techniques are not known, so it would read as a post that has none.
        given = [label for label, target in targets.items() if target == 1]
        judged = ["techniques"] * (PROPAGANDA in targets)
        judged += ["narratives"] * (example.labels.narratives is not None)
        if example.labels.uncoded:
            judged = [label.name for label in codebook.labels if label.id in targets]
        line = worked(codebook, example.actor, example.post.text, given)
        rare = any(seen[label] < _FIRST_OF_EACH for label in given)
        (first if rare else rest).append(f"{line} (judged for {' and '.join(judged)})")
        seen.update(given)
    if not (chosen := sorted([*first, *rest][:_MOST_POSTS])):
        raise DiplolensError(f"{path} has no labelled post to use as an example.")
    heading = "Posts as this study's own coders labelled them. Draw the line where they do:"
    return "\n".join([heading, *chosen])
