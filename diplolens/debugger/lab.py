"""Experiments on a stored post. They work in a scratch run, and never alter the stored one."""

import pickle
import sqlite3
from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import langsmith
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver

from diplolens.agents import actor, adjudicator, evidence, screener
from diplolens.agents.examiner import brief
from diplolens.agents.specialists import Plan
from diplolens.backends.base import Backend, Chat, Query
from diplolens.backends.dispatch import Budget
from diplolens.backends.opening import open_backend
from diplolens.debugger.words import in_words
from diplolens.errors import DiplolensError, explained
from diplolens.graph import nodes
from diplolens.graph.assembly import form_team, open_model, open_team
from diplolens.graph.state import State
from diplolens.graph.team import Team
from diplolens.graph.wiring import EXAMINER, wire
from diplolens.posts.post import Row
from diplolens.posts.text import passages
from diplolens.runs.replay import OverridingExaminer, ReplayBackend, ReplayLog, unavailable
from diplolens.runs.store.database import reading, writing
from diplolens.runs.store.run import Run, Trace
from diplolens.screener.fitted import Fitted
from diplolens.settings import DEFAULT_MODEL, Model, Settings
from diplolens.signals.aggregator import ROLES, Role
from diplolens.signals.maths import logit
from diplolens.signals.trace import Step

_SPECIALISTS = "specialists"
_SCREENED = (screener.ENCODER, screener.NGRAMS)
_RETELL = (
    "In two or three plain sentences, explain to an analyst why this post got its verdict. "
    "Use only the findings, and add no facts of your own."
)


@dataclass(frozen=True)
class Changes:
    actor: str | None = None
    """A name. One that is not in the codebook means none of its actors."""
    signals: Mapping[tuple[str, str], float] = field(default_factory=dict)
    """A probability for the signal of this label and source."""
    questions: Mapping[str, str] = field(default_factory=dict)
    """A new wording for a question. Its answer is weighed as the old one's was."""
    model: Model | None = None
    """Is asked every question."""


class Stage(NamedTuple):
    """Where the graph has paused."""

    name: str
    steps: list[Step]
    trace: Trace | None
    """Only after the last."""


class _Pickled:
    """For checkpoints that never leave this process's memory."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        return "pickle", pickle.dumps(obj)

    def loads_typed(self, data: tuple[str, bytes]) -> Any:
        return pickle.loads(data[1])


class Lab:
    def __init__(
        self,
        stored: sqlite3.Connection,
        scratch: sqlite3.Connection,
        settings: Settings,
        stack: ExitStack,
    ) -> None:
        run = Run(stored)
        self._shown, self._codebook = run.settings, run.codebook
        self._scratch, self._log, self._stack = scratch, ReplayLog(scratch, stored), stack
        self._settings = settings.model_copy(update={"batch_api": False, "progress": False})
        self._budget = Budget(settings.max_cost)
        self._opened: list[tuple[Model, Backend]] = []

    @classmethod
    @contextmanager
    def open(cls, run: str | Path, settings: Settings | None = None) -> Iterator[Self]:
        """The codebook, effort and answers are the run's. `settings` name the model for new ones.

        A run file can come from anyone, so no post or key is sent to a server that it names.
        """
        with reading(Path(run)) as stored, writing(None) as scratch, ExitStack() as stack:
            yield cls(stored, scratch, settings or Settings(), stack)

    def run(self, trace: Trace, changes: Changes) -> Trace:
        *_, last = self.walk(trace, changes)
        assert last.trace is not None
        return last.trace

    def walk(self, trace: Trace, changes: Changes) -> Generator[Stage, None, None]:
        """Take the post through the graph, which is interrupted after each agent."""
        with explained(), self._team(changes) as team:
            graph = wire(team).compile(InMemorySaver(serde=_Pickled()), interrupt_after="*")
            thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
            start: State | None = State(posts=[trace.post])
            for name in (
                actor.NAME,
                screener.NAME,
                _SPECIALISTS,
                EXAMINER,
                adjudicator.NAME,
                evidence.NAME,
            ):
                with langsmith.tracing_context(enabled=False):
                    state: Any = graph.invoke(start, thread)
                    if patch := _patch(name, team, state, trace, changes):
                        node = team.specialists[0].name if name == _SPECIALISTS else name
                        state = graph.get_state(graph.update_state(thread, patch, node)).values
                start, ended = None, self._traced(trace, state) if name == evidence.NAME else None
                yield Stage(name, _steps(name, team, state), ended)

    def retell(self, trace: Trace, changes: Changes) -> str:
        """The adjudicator's model explains the verdict. Its words can be wrong, as any model's."""
        author = self._codebook.name_of(trace.result.get("actor"))
        post = Query(author, passages(trace.post.text)[0], ()).post
        findings = "\n".join(in_words(trace, self._codebook))
        model = self._models(changes)["adjudicator"]
        opening = open_model(model, self._settings, self._codebook, self._log, self._budget)
        with explained(), opening as opened:
            (said,) = opened.write([Chat((f"{post}\n\nFindings:\n{findings}\n\n{_RETELL}",), 200)])
        if not said.text:
            raise DiplolensError(f"The model gave no explanation: {said.error}.")
        return f"{said.text}…" if said.error else said.text

    @contextmanager
    def _team(self, changes: Changes) -> Iterator[Team]:
        shown, given = self._shown, self._settings
        if (system := shown.get("system", "agents")) != "agents":
            raise DiplolensError(f"Experiments are on the agents, and this run is of {system}.")
        folder = given.fitted or shown.get("fitted_folder")
        fitted = Fitted(Path(folder) if folder else None)
        if fitted.digest != shown["fitted"] and not given.fitted:
            raise DiplolensError("The run was made with other fitted weights. Give --fitted.")
        effort = shown["effort"] if changes.model is None else "thorough"
        asks = effort != "fast" or bool(_forced(changes))
        models = self._models(changes) if asks else {}
        update = {f"{role}_model": model for role, model in models.items()}
        own = {"screener": shown["screener"], "calibration": shown.get("calibration", "fitted")}
        settings = given.model_copy(update={**update, **own, "effort": effort})
        asking = settings.model_copy(update={"effort": "balanced" if asks else "fast"})
        with open_team(asking, self._codebook, fitted, self._log, self._budget) as team:
            examiner = OverridingExaminer(
                self._codebook, team.examiner, changes.questions, changes.signals
            )
            with form_team(
                settings, self._codebook, fitted, examiner, team.aggregator.trust
            ) as formed:
                yield formed

    def _models(self, changes: Changes) -> dict[Role, Backend]:
        if changes.model is not None or not self._shown["models"].keys() >= {*ROLES}:
            model = self._settings.model if changes.model is None else changes.model
            real = self._real(model)
            about = {"name": real.name, "identity": real.identity}
            return dict.fromkeys(ROLES, ReplayBackend(about, lambda: real, real.price))
        shared: dict[str, Backend] = {}
        return {
            role: shared.setdefault(
                about["identity"], ReplayBackend(about, partial(self._named, role, about["name"]))
            )
            for role, about in self._shown["models"].items()
        }

    def _named(self, role: Role, name: str) -> Backend:
        model = getattr(self._settings, f"{role}_model") or self._settings.model
        if model == DEFAULT_MODEL and DEFAULT_MODEL.rpartition("/")[2] not in name:
            raise unavailable(name)
        return self._real(model)

    def _real(self, model: Model) -> Backend:
        if opened := next((backend for known, backend in self._opened if known == model), None):
            return opened
        backend = open_backend(model, self._settings, self._log)
        if backend is not model:
            self._stack.enter_context(closing(backend))
        backend.prepare(brief(self._codebook))
        self._opened.append((model, backend))
        return backend

    def _traced(self, trace: Trace, state: State) -> Trace:
        log, result = self._log, trace.result
        log.take_input([Row(result["id"], trace.post, None, result["account"], result["time"])])
        number = log.use_settings({}, {}, self._codebook)
        log.save(number, dict(zip(next(log.pending(0, 1)), state["outcomes"], strict=True)), 0)
        return next(Run(self._scratch).traces())


def _forced(changes: Changes) -> set[str]:
    """The questions that an experiment is about. They are put even if they were not before."""
    return {*changes.questions, *(s for _, s in changes.signals if s not in _SCREENED)}


def _patch(name: str, team: Team, state: State, trace: Trace, changes: Changes) -> State:
    if name == actor.NAME and changes.actor is not None:
        chosen = team.aggregator.codebook.actor_named(changes.actor)
        step = Step(actor.NAME, f"{chosen or 'none of the actors'}, as you chose")
        return {"identities": [state["identities"][0]._replace(actor=chosen, step=step)]}
    if name == actor.NAME and trace.result.get("actor_source") == "accounts":
        own, listed = state["identities"][0], trace.result["actor"]
        return {"identities": [own._replace(actor=listed, source="accounts", step=trace.steps[0])]}
    if name == screener.NAME and changes.signals:
        log_odds = {key: logit(probability) for key, probability in changes.signals.items()}
        return {"cases": [team.screener.overridden(state["cases"][0], log_odds)]}
    if name == _SPECIALISTS and (forced := _forced(changes)):
        plans = dict(state["plans"])
        for agent in team.specialists:
            wanted = tuple(q for q in agent.label.checklist if q in forced)
            if wanted and (plan := plans[agent.name].get(0)) and not plan.questions:
                plans[agent.name] = {0: Plan(wanted, "asked: for this experiment")}
        return {"plans": plans}
    return {}


def _steps(name: str, team: Team, state: State) -> list[Step]:
    if name == actor.NAME:
        return [state["identities"][0].step]
    if name == screener.NAME:
        return [state["cases"][0].step]
    if name == _SPECIALISTS:
        plans = ((agent.name, state["plans"][agent.name].get(0)) for agent in team.specialists)
        return [Step(agent, plan.note, plan.chance) for agent, plan in plans if plan]
    if name == EXAMINER:
        answered = [step for step in nodes.reports(team, state)[0] if step.signals]
        return answered or [Step(EXAMINER, "got no answers")]
    own = [step for step in state["outcomes"][0].steps if step.agent == name]
    return own or [Step(name, "picked each label's quote from the screener's scores")]
