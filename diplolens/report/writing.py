"""Writing a file that is made from a run, without destroying any other."""

from collections.abc import Callable
from pathlib import Path

from diplolens.errors import explained
from diplolens.posts.writers.output import Output
from diplolens.report.dataset import Dataset
from diplolens.runs.store.run import Run


def write_from(
    run: str | Path,
    path: Path,
    content: Callable[[Dataset], bytes],
    *,
    day_first: bool | None,
    overwrite: bool,
) -> Path:
    target = Output(path, overwrite=overwrite)
    with explained(), Run.open(run) as stored:
        target.check_place([Path(run), *map(Path, stored.settings["inputs"])])
        target.check_ownership(stored)
        made = content(Dataset(stored, day_first))
        target.write_with(stored, lambda _, file: file.write(made))
    return path
