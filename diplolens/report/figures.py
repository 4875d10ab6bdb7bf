"""`figure`: one of the report's figures as a file, with no browser."""

from pathlib import Path
from typing import Literal, get_args
from urllib.parse import parse_qsl

from diplolens.errors import DiplolensError
from diplolens.report import engine
from diplolens.report.dataset import Dataset
from diplolens.report.writing import write_from

Figure = Literal["techniques", "narratives", "contrast", "time", "actors", "accounts", "together"]
ZOOM = 3
"""A PNG is then 2,700 pixels wide, which is over 300 to the inch across a page."""
_FORMATS = (".svg", ".png", ".csv")


def write_figure(
    run: str | Path,
    figure: Figure,
    output: str | Path,
    *,
    view: str = "",
    day_first: bool | None = None,
    overwrite: bool = False,
) -> Path:
    """Write SVG, PNG, or the table as CSV, as the name's ending says, and return the path.

    `view` is the report's address, or its part after the #, such as "actor=Russia&label=doubt".
    """
    path, chosen = Path(output), dict(parse_qsl(view.rpartition("#")[2]))
    if figure not in get_args(Figure):
        raise DiplolensError(
            f"There is no figure {figure!r}. Choose from {', '.join(get_args(Figure))}."
        )
    if (ending := path.suffix.lower()) not in _FORMATS:
        raise DiplolensError(
            f"A figure's name ends in {', '.join(_FORMATS)}, and {path.name} does not."
        )
    if view.rpartition("#")[2] and not chosen:
        raise DiplolensError(f"{view!r} is not a view. One looks like actor=Russia&label=doubt.")

    def content(dataset: Dataset) -> bytes:
        groups, weights = (
            [dataset.columns.named(chosen[key]) for key in keys if key in chosen]
            for keys in (("by", "column"), ("weight",))
        )
        drawn = engine.call("figure", dataset.packed(groups, weights), chosen, figure)
        return _png(drawn["svg"]) if ending == ".png" else drawn[ending[1:]].encode()

    return write_from(run, path, content, day_first=day_first, overwrite=overwrite)


def _png(svg: str) -> bytes:
    import font_roboto
    import resvg_py

    # On a server with no fonts, the text would otherwise be left out without a word.
    return resvg_py.svg_to_bytes(svg, zoom=ZOOM, font_dirs=[font_roboto.font_directory])
