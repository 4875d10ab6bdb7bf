"""`report`: putting the page together."""

import base64
import gzip
import hashlib
from importlib.resources import files
from pathlib import Path

import jinja2
import orjson

from diplolens.errors import explained
from diplolens.posts.writers.output import Output
from diplolens.report.content import content
from diplolens.runs.store.run import Run

_SCRIPTS = ("statistics.js", "page.js", "charts.js", "posts.js", "main.js")


def write_report(
    run: str | Path,
    output: str | Path | None = None,
    *,
    day_first: bool | None = None,
    overwrite: bool = False,
) -> Path:
    """`day_first` is needed only where dates such as 03/04/2021 could be read either way."""
    path = Path(output) if output else Path(run).with_suffix(".html")
    target = Output(path, overwrite=overwrite)
    with explained(), Run.open(run) as stored:
        target.check_place([Path(run), *map(Path, stored.settings["inputs"])])
        target.check_ownership(stored)
        page = _page(stored, Path(run).stem, day_first)
        target.write_with(stored, lambda _, file: file.write(page.encode()))
    return path


def _page(run: Run, name: str, day_first: bool | None) -> str:
    from plotly.offline import get_plotlyjs

    assets, data = files(__package__) / "assets", content(run, day_first)
    scripts = [get_plotlyjs(), "\n".join((assets / s).read_text("utf-8") for s in _SCRIPTS)]
    template = jinja2.Environment(autoescape=True).from_string(
        (assets / "report.html").read_text("utf-8")
    )
    return template.render(
        name=name,
        about=data["about"],
        settings=run.settings,
        shipped=not run.settings.get("fitted_folder"),
        style=(assets / "report.css").read_text("utf-8"),
        # Encoded, so that no post can be taken for a part of the page.
        data=_base64(gzip.compress(orjson.dumps(data), 6, mtime=0)),
        scripts=scripts,
        allowed=[_base64(hashlib.sha256(script.encode()).digest()) for script in scripts],
    )


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
