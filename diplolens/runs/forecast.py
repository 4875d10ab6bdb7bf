"""What a paid `label` is about to cost, so that the user can be told first."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from diplolens.backends.remote.addresses import address_of, remote_names
from diplolens.backends.remote.prices import price_at
from diplolens.baselines.manifest import Baseline
from diplolens.codebook.schema import Codebook
from diplolens.posts.readers.record import Layout
from diplolens.runs.store.run import Run
from diplolens.settings import Settings

_SAMPLE = 100


def forecast(inputs: Sequence[Path], run: Path, settings: Settings, layout: Layout) -> float:
    """Dollars for the posts that the run still lacks. Zero if it is free, or cannot be told."""
    # A pipe can be read only once.
    if not all(path.is_file() for path in inputs) or Baseline.of(settings):
        return 0.0
    as_agents = settings
    if settings.system != "agents":
        # One call a post is about as dear as asking the agents' questions of every post.
        roles = dict.fromkeys(settings.models.keys() - {"model"})
        as_agents = settings.model_copy(update={"system": "agents", "effort": "thorough", **roles})
    if as_agents.effort == "fast" or not (paid := _paid_models(as_agents)):
        return 0.0
    from diplolens.runs.estimating import estimate_posts

    done = _labelled_texts(run, settings, paid)
    with _quiet():
        return estimate_posts(inputs, as_agents, layout, done, _SAMPLE).cost or 0.0


def _paid_models(settings: Settings) -> set[str]:
    addresses = (address_of(name, settings) for name in remote_names(settings))
    return {own.name for own in addresses if any(price_at(own, settings) or ())}


def _labelled_texts(path: Path, settings: Settings, paid: set[str]) -> set[str]:
    """The texts that the run has labelled with these models, in this way."""
    if not path.is_file():
        return set()
    with Run.open(path) as run:
        shown = run.settings
        used = {model["name"] for model in shown.get("models", {}).values()}
        way = shown.get("system", "agents"), shown.get("effort", settings.effort)
        same = way == (settings.system, settings.effort) and paid <= used
        if not same or run.codebook != Codebook.load(settings.codebook):
            return set()
        return {result["text"] for result in run.results() if result["status"] == "ok"}


@contextmanager
def _quiet() -> Iterator[None]:
    """The run itself will say all that reading the input has to say."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)
