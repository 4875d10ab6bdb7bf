"""Experiments on a stored post. They work in a scratch run, and never alter the stored one."""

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
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from diplolens.agents.actor import Identity, actor_step
from diplolens.agents.agent import Plan
from diplolens.agents.examiner import brief
from diplolens.agents.new_labels import Embedder
from diplolens.agents.screener import TRAINED_SOURCES, TrainedReader
from diplolens.agents.specialists import Specialist
from diplolens.backends.base import Backend, Chat, Query
from diplolens.backends.dispatch import Budget
from diplolens.backends.opening import open_backend
from diplolens.backends.remote.keys import with_bound_key
from diplolens.debugger.words import in_words
from diplolens.errors import DiplolensError, explained
from diplolens.graph.models import open_model
from diplolens.graph.nodes import new_case
from diplolens.graph.state import State
from diplolens.graph.team import Team, form_team, open_team
from diplolens.graph.wiring import ESCALATE, IDENTIFY, QUOTE, WEIGH, wire
from diplolens.posts.post import Row
from diplolens.posts.text import passages
from diplolens.runs.replay import OverridingExaminer, ReplayBackend, ReplayLog, unavailable
from diplolens.runs.store.database import reading, writing
from diplolens.runs.store.run import Run, Trace
from diplolens.screener.fitted import Fitted
from diplolens.settings import DEFAULT_MODEL, Model, Settings
from diplolens.signals.aggregator import ROLES, Role
from diplolens.signals.maths import logit
from diplolens.signals.trace import Outcome, Step

_STAGES = {"specialist": "specialists"}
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

    def walk(self, trace: Trace, changes: Changes) -> Generator[Stage]:
        """Take the post through the graph, which is interrupted after each agent."""
        if "passages" in trace.result:
            raise DiplolensError("Experiments are on single posts. Give a passage to `explain`.")
        with explained(), self._team(changes) as team:
            saver = InMemorySaver(serde=JsonPlusSerializer(allowed_msgpack_modules=True))
            graph = wire(team).compile(saver, interrupt_after="*")
            thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
            start: State | None = State(posts=[trace.post])
            running, shown = IDENTIFY, 0
            while running != QUOTE:
                with langsmith.tracing_context(enabled=False):
                    state: Any = graph.invoke(start, thread)
                    if patch := _patch(running, team, state, trace, changes):
                        state = graph.get_state(graph.update_state(thread, patch, running)).values
                if running in (IDENTIFY, WEIGH) and (steps := state["cases"][0].steps[shown:]):
                    yield Stage(_STAGES.get(steps[0].kind, steps[0].agent), steps, None)
                    shown += len(steps)
                start, running = None, graph.get_state(thread).next[0]
            with langsmith.tracing_context(enabled=False):
                (outcome,) = graph.invoke(None, thread)["outcomes"]
            steps = outcome.steps[shown:] or [Step(QUOTE, "picked each label's quote")]
            yield Stage(QUOTE, steps, self._traced(trace, outcome))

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
        if shown.get("agents", []) != [agent.name for agent in given.agents]:
            raise DiplolensError(
                f"Give the run's own agents in the settings: {shown.get('agents')}."
            )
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
            book, calibrations = self._codebook, team.aggregator.calibrations
            examiner = OverridingExaminer(book, team.examiner, changes.questions, changes.signals)
            with form_team(
                settings, book, fitted, examiner, calibrations, None, self._log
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
        self._settings = with_bound_key(self._settings, model)
        backend = open_backend(model, self._settings, self._log)
        if backend is not model:
            self._stack.enter_context(closing(backend))
        backend.prepare(brief(self._codebook))
        self._opened.append((model, backend))
        return backend

    def _traced(self, trace: Trace, outcome: Outcome) -> Trace:
        log, result = self._log, trace.result
        log.take_input([Row(result["id"], trace.post, None, result["account"], result["time"])])
        number = log.use_settings({}, {}, self._codebook)
        log.save(number, dict.fromkeys(next(log.pending(0, 1)), outcome), 0)
        return next(Run(self._scratch).traces())


def _forced(changes: Changes) -> set[str]:
    """The questions that an experiment is about. They are put even if they were not before."""
    return {*changes.questions, *(s for _, s in changes.signals if s not in TRAINED_SOURCES)}


def _patch(node: str, team: Team, state: State, trace: Trace, changes: Changes) -> State:
    """What the experiment changes in the state, just after this node."""
    case = state["cases"][0]
    if node == IDENTIFY:
        identity = case.identity
        if changes.actor is not None:
            actor = team.aggregator.codebook.actor_named(changes.actor)
            step = actor_step(f"{actor or 'none of the actors'}, as you chose")
            identity = identity._replace(
                actor=actor, name=team.aggregator.codebook.name_of(actor), step=step
            )
        elif (result := trace.result)["status"] == "ok":
            # It may rest on the account's other posts, or on options that are not given here.
            stored = result["actor"], result.get("actor_name"), result["actor_source"]
            identity = Identity(*stored, identity.language, trace.step("actor"))
        return {"cases": [new_case(team, case.post, identity)]}
    if node == ESCALATE:
        plans, forced = dict(state["plans"]), _forced(changes)
        for own in team.rounds[state["round"]]:
            if isinstance(own, Specialist) and (plan := plans[own.name][0]) and not plan.reads:
                wanted = [question for question in own.questions if question.text in forced]
                if wanted:
                    plans[own.name] = [Plan("asked: for this experiment", True, wanted)]
        return {"plans": plans}
    agent = next((agent for agent in team.agents if agent.name == node), None)
    if isinstance(agent, TrainedReader | Embedder) and (found := state["findings"][node][0]):
        given = {key: logit(probability) for key, probability in changes.signals.items()}
        signals = [
            agent.signal(case, *old[:2], given[old[:2]]) if old[:2] in given else old
            for old in found.signals
        ]
        return {"findings": {node: [found._replace(signals=signals)]}}
    return {}
