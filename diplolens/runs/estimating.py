"""`--dry-run`: what a run would take, worked out without calling any model."""

import random
import time
from collections.abc import Container, Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from diplolens.agents.examiner import Examiner
from diplolens.backends.base import Backend, Brief, Query, Reply
from diplolens.backends.dispatch import Budget, CallLog
from diplolens.backends.opening import open_backend
from diplolens.baselines.manifest import Baseline
from diplolens.calibration import probing
from diplolens.calibration.loading import fitted_calibration, new_labels, unmeasured
from diplolens.calibration.weights import ModelCalibration
from diplolens.codebook.schema import Codebook
from diplolens.errors import DiplolensError, explained
from diplolens.graph.calibrating import assume_calibration
from diplolens.graph.documents import ByPassage
from diplolens.graph.models import open_models
from diplolens.graph.system import Sample
from diplolens.graph.team import form_team
from diplolens.graph.wiring import judge, wire
from diplolens.posts.post import Post
from diplolens.posts.readers.record import Layout
from diplolens.posts.readers.rows import read_rows
from diplolens.posts.readers.sources import listed
from diplolens.runs.accounts import Accounts
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import Fitted
from diplolens.settings import Model, Settings
from diplolens.signals.aggregator import Role

_SAMPLE = 300


@dataclass(frozen=True)
class Estimate:
    """For the whole input, as if nothing had been labelled yet."""

    posts: int
    requests: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    seconds: float


class _Counter(Backend):
    """Takes a model's place, and notes what it would have been asked."""

    def __init__(self, real: Backend, calls: list[tuple[Backend, Reply]]) -> None:
        self._real, self._calls, self.name = real, calls, real.name

    @property
    def identity(self) -> str:
        return self._real.identity

    def ask(self, brief: Brief, queries: Sequence[Query]) -> list[Reply]:
        self._calls += [(self._real, self._real.estimate(brief, query)) for query in queries]
        return [Reply(log_odds=(0.0,) * len(query.questions)) for query in queries]


def estimate(
    source: str | Path | Sequence[str | Path],
    *,
    settings: Settings | None = None,
    layout: Layout | None = None,
) -> Estimate:
    """Run the agents on a sample. A model with no fitted weights is taken to be a strong one."""
    settings = settings or Settings()
    if settings.system != "agents" or Baseline.of(settings):
        raise DiplolensError("--dry-run estimates only the agents. --max-cost limits any system.")
    return estimate_posts(listed(source), settings, layout or Layout(), (), _SAMPLE)


def estimate_posts(
    paths: Sequence[Path], settings: Settings, layout: Layout, done: Container[str], size: int
) -> Estimate:
    """For the posts whose text is not in `done`, from a sample of this size."""
    calls: list[tuple[Backend, Reply]] = []
    with explained(), writing(None) as database, ExitStack() as stack:

        def counter(model: Model, settings: Settings, log: CallLog) -> Backend:
            real = open_backend(model, settings, log, offline=True)
            return _Counter(real if real is model else stack.enter_context(closing(real)), calls)

        recorder = Recorder(database)
        recorder.take_input(read_rows(paths, layout))
        codebook, fitted = Codebook.load(settings.codebook), Fitted(settings.fitted)
        accounts = Accounts.of(database, settings, codebook)
        batches = map(accounts.attributed, recorder.pending(0, 1000))
        posts = (post for batch in batches for post in batch.values())
        sample, total = _sample((post for post in posts if post.text not in done), size)
        if done and not total:
            return Estimate(0, 0, 0, 0, 0.0, 0.0)
        models = stack.enter_context(open_models(settings, codebook, recorder, Budget(), counter))
        examiner = Examiner(codebook, models)
        calibrations = {
            role: _assumed(role, examiner, codebook, fitted, settings) for role in models
        }
        team = stack.enter_context(form_team(settings, codebook, fitted, examiner, calibrations))
        by_passage = ByPassage(partial(judge, wire(team).compile()), settings, codebook, _SAMPLE)
        scale = total / max(len(sample), 1)
        if team.new_labels:
            parts = [part for post in sample for part in by_passage.parts(post)]
            assume_calibration(team, Sample(parts, round(len(parts) * scale)))
        probes, started = len(calls), time.perf_counter()
        by_passage(sample)
        screening = Estimate(total, 0, 0, 0, 0.0, (time.perf_counter() - started) * scale)
        return _add(_add(screening, calls[:probes], 1), calls[probes:], scale)


def _assumed(
    role: Role, examiner: Examiner, codebook: Codebook, fitted: Fitted, settings: Settings
) -> ModelCalibration:
    """The model's fitted weights, or else a strong model's. Probes are put, to be counted."""
    new = new_labels(codebook, fitted, settings)
    trained, identity = codebook.without(new), examiner.models[role].backend.identity
    known = fitted_calibration(identity, trained, fitted, settings)
    if missing := unmeasured(known, trained):
        probing.measure(trained, examiner, role, missing)
    biases = probing.measure_biases(codebook, examiner, role, new)
    return known.model_copy(update={"labels": probing.assumed(trained) | known.labels | biases})


def _sample(posts: Iterable[Post], size: int) -> tuple[list[Post], int]:
    rng, sample, count = random.Random(0), list[Post](), 0
    for count, post in enumerate(posts, 1):
        if len(sample) < size:
            sample.append(post)
        elif (slot := rng.randrange(count)) < size:
            sample[slot] = post
    return sample, count


def _add(total: Estimate, calls: Sequence[tuple[Backend, Reply]], times: float) -> Estimate:
    costs = [backend.price.of(reply) for backend, reply in calls if backend.price]
    return replace(
        total,
        requests=total.requests + round(times * len(calls)),
        input_tokens=total.input_tokens
        + round(times * sum(reply.input_tokens for _, reply in calls)),
        output_tokens=total.output_tokens
        + round(times * sum(reply.output_tokens for _, reply in calls)),
        cost=None
        if total.cost is None or len(costs) < len(calls)
        else total.cost + times * sum(costs),
        seconds=total.seconds + times * sum(backend.seconds(reply) for backend, reply in calls),
    )
