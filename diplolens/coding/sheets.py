"""`review sheet`: drawing a seeded sample, and writing it for people to code."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from diplolens.atomic import replacing
from diplolens.codebook.schema import PROPAGANDA, Codebook
from diplolens.coding import label_studio, workbook
from diplolens.coding.contents import SheetRow, definitions_text, header, sheet_rows
from diplolens.errors import DiplolensError, explained
from diplolens.posts.formulas import guarded
from diplolens.posts.writers.output import Output
from diplolens.runs.store.catalogue import Catalogue, Entry
from diplolens.runs.store.orders import draw_order, store_order
from diplolens.runs.store.run import Run

RARE = "rare"
_RARE_SHARE = 0.05
_Files = dict[Path, bytes]


@dataclass(frozen=True)
class Sheet:
    path: Path
    beside: Path | None
    """A CSV file's definitions, or Label Studio's labelling config."""
    posts: int
    oversampled: list[str]


def review_sheet(
    run: str | Path,
    output: str | Path,
    *,
    size: int = 200,
    seed: int = 0,
    oversample: Sequence[str] = (),
    overwrite: bool = False,
) -> Sheet:
    """Write a random sample of `size` posts, without the model's labels, as .xlsx, .csv or .json.

    `oversample` has the ids of labels, or "rare". The run file keeps each post's probability.
    """
    path = Path(output)
    if not (render := _FORMATS.get(path.suffix.lower())):
        raise DiplolensError("A sheet's name ends in .xlsx, .csv or, for Label Studio, .json.")
    if size < 1 or not 0 <= seed < 2**63:
        raise DiplolensError("The size must be 1 or more, and the seed from 0 to 2^63 - 1.")
    with explained(), Run.open(run) as stored:
        catalogue = Catalogue.whole(stored)
        if not (entries := [*catalogue.labelled().values()]):
            raise DiplolensError("The run has no labelled post to draw from.")
        labels = _oversampled(entries, [oversample] if isinstance(oversample, str) else oversample)
        weights = _weights(stored, entries, labels)
        order = draw_order(catalogue, seed, lambda entry: weights[entry.position])
        drawn = _distinct([catalogue.entries[position - 1] for position in order.weights], size)
        files = render(path, sheet_rows(stored, drawn), stored.codebook)
        for target, content in files.items():
            _check_place(target, content, Path(run), overwrite)
        store_order(catalogue, order)
        for target, content in files.items():
            with replacing(target.resolve()) as partial:
                partial.write_bytes(content)
    return Sheet(path, next((own for own in files if own != path), None), len(drawn), labels)


def _oversampled(entries: Sequence[Entry], wanted: Sequence[str]) -> list[str]:
    applying = Counter(label for entry in entries for label in entry.applying) if wanted else {}
    if unknown := [label for label in wanted if label not in applying and label != RARE]:
        raise DiplolensError(
            f"No post was judged for {unknown[0]!r}. Oversample {RARE}, or {', '.join(applying)}."
        )
    given = Counter(label for entry in entries for label in entry.model.yes)
    given.update(PROPAGANDA for entry in entries if entry.propaganda)
    rare = RARE in wanted and RARE not in applying
    return [x for x in applying if x in wanted or (rare and given[x] < _RARE_SHARE * applying[x])]


def _weights(run: Run, entries: Sequence[Entry], labels: Sequence[str]) -> dict[int, float]:
    """Half of the weight is even, so that the posts which the model misses can be drawn too.

    The labels share the other half, each in proportion to the model's probabilities.
    """
    weights = np.ones(len(entries))
    if labels:
        chances = [result.get("probabilities", {}) for result in run.results()]
        scores = np.array([[chances[e.position - 1].get(x, 0) for x in labels] for e in entries])
        weights += (scores / np.maximum(scores.mean(0), 1e-9)).mean(1)
    return {e.position: w for e, w in zip(entries, weights.round(2).tolist(), strict=True)}


def _distinct(order: Sequence[Entry], size: int) -> list[Entry]:
    """Rows that are copies of one post share its codes, so only the first is shown."""
    first: dict[int, Entry] = {}
    for entry in order:
        first.setdefault(entry.post, entry)
    return [*first.values()][:size]


def _check_place(path: Path, content: bytes, run: Path, overwrite: bool) -> None:
    Output(path).check_place([run])
    if path.exists() and not overwrite and path.read_bytes() != content:
        raise DiplolensError(
            f"{path} exists, and may hold codes. Choose another name, or give --overwrite."
        )


def _csv(path: Path, rows: Sequence[SheetRow], codebook: Codebook) -> _Files:
    text = io.StringIO()
    writer = csv.DictWriter(text, header(rows, codebook), quoting=csv.QUOTE_ALL)
    writer.writeheader()
    writer.writerows({name: guarded(cell) for name, cell in row.cells.items()} for row in rows)
    # Excel reads accents rightly only after a byte-order mark.
    return {
        path: text.getvalue().encode("utf-8-sig"),
        path.with_suffix(".definitions.txt"): definitions_text(codebook).encode(),
    }


def _xlsx(path: Path, rows: Sequence[SheetRow], codebook: Codebook) -> _Files:
    return {path: workbook.render(rows, codebook)}


def _label_studio(path: Path, rows: Sequence[SheetRow], codebook: Codebook) -> _Files:
    config = label_studio.config(rows, codebook)
    return {path: label_studio.tasks(rows), path.with_suffix(".config.xml"): config}


_FORMATS: dict[str, Callable[[Path, Sequence[SheetRow], Codebook], _Files]] = {
    ".csv": _csv,
    ".xlsx": _xlsx,
    ".json": _label_studio,
}
