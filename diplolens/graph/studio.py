"""The graph for one plain post: for LangGraph Studio, or as a node of your own graph."""

import asyncio
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from functools import cache
from typing import Any, NotRequired, TypedDict

import langsmith
from langgraph.graph import START, StateGraph

from diplolens.backends.dispatch import Budget
from diplolens.codebook.schema import Codebook
from diplolens.errors import explained
from diplolens.graph.state import State
from diplolens.graph.team import open_team
from diplolens.graph.wiring import Builder, Graph, wire
from diplolens.posts.readers.rows import row_of
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings


class PostIn(TypedDict):
    text: str
    actor: NotRequired[str | None]
    account: NotRequired[str | None]


class ResultOut(TypedDict):
    result: dict[str, Any]


class PostState(State, PostIn, ResultOut):
    pass


@contextmanager
def open_graph(settings: Settings | None = None) -> Iterator[Graph]:
    """A compiled graph from `text`, `actor` and `account` to `result`. Nothing is stored."""
    settings = settings or Settings()
    graph: Builder = StateGraph(PostState, input_schema=PostIn, output_schema=ResultOut)
    graph.add_node("post", _post).add_node("result", _result).add_edge(START, "post")
    with explained(), writing(None) as database:
        parts = Codebook.load(settings.codebook), Fitted(settings.fitted), Recorder(database)
        with (
            open_team(settings, *parts, Budget(settings.max_cost)) as team,
            langsmith.tracing_context(enabled=settings.langsmith),
        ):
            yield wire(team, graph, "post", "result").compile(name="diplolens")


_kept_open = ExitStack()
_opened_once = cache(lambda: _kept_open.enter_context(open_graph()))


async def studio() -> Graph:
    """What langgraph.json names. Its settings come from the environment and diplolens.toml."""
    return await asyncio.to_thread(_opened_once)


def _post(state: PostIn) -> State:
    cells = {"text": state["text"], "actor": state.get("actor"), "account": state.get("account")}
    return {"posts": [row_of(cells).post]}


def _result(state: State) -> ResultOut:
    text, (verdict, error, _) = state["posts"][0].text, state["outcomes"][0]
    if verdict is None:
        return {"result": {"status": "failed", "error": error}}
    quotes = [{**e._asdict(), "quote": text[e.start : e.end]} for e in verdict.evidence]
    return {"result": {"status": "ok", **asdict(verdict), "evidence": quotes}}
