"""Labelling data frames: pandas, Polars or Arrow."""

from pathlib import Path

import narwhals.stable.v2 as narwhals
import pyarrow

from diplolens.posts.readers.record import Layout
from diplolens.posts.writers.formats import arrow_schema
from diplolens.runs.labelling import labelled
from diplolens.settings import Settings


def label_frame[Frame: narwhals.typing.IntoDataFrame](
    frame: Frame,
    *,
    run: str | Path | None = None,
    settings: Settings | None = None,
    layout: Layout | None = None,
    overwrite: bool = False,
) -> Frame:
    """Give a frame of the same kind: our columns, then the others with their types and index.

    With `run`, the work is kept in that file and can be resumed. `overwrite` is as in `label`.
    """
    given = narwhals.from_native(frame, eager_only=True)
    nulls = given.select(narwhals.all().is_null()).iter_rows()
    records = (
        {
            name: None if null else cell
            for (name, cell), null in zip(row.items(), blank, strict=True)
        }
        for row, blank in zip(given.iter_rows(named=True), nulls, strict=True)
    )
    path = Path(run) if run else None
    settings, layout = settings or Settings(), layout or Layout()
    with labelled([records], path, settings, layout, overwrite=overwrite) as (stored, _):
        schema = arrow_schema(stored, others=False)
        table = pyarrow.Table.from_pylist(list(stored.results()), schema)
        formatter = stored.formatter()
        names = formatter.rename(given.columns).items()
        renamed = {old: new for old, new in names if new in formatter.other_columns}
    ours = narwhals.from_arrow(table, backend=given.implementation)
    joined = given.rename(renamed).with_columns(*ours.iter_columns())
    return joined.select(*ours.columns, *renamed.values()).to_native()
