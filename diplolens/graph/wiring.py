"""The graph of agents, and every edge in it."""

from functools import partial
from typing import Any

import langsmith
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from diplolens.agents import actor, evidence
from diplolens.graph import nodes
from diplolens.graph.state import State
from diplolens.graph.team import Team
from diplolens.posts.post import Post
from diplolens.signals.trace import Outcome

IDENTIFY, QUOTE = actor.NAME, evidence.NAME
ESCALATE, EXAMINE, WEIGH, DECIDE = "escalate", "examiner", "weigh", "decide"
Builder = StateGraph[Any, None, Any, Any]
Graph = CompiledStateGraph[Any, None, Any, Any]


def wire(team: Team, graph: Builder | None = None, first: str = START, last: str = END) -> Builder:
    """Add the agents to a graph, between two of its nodes."""
    graph = graph or StateGraph(State)
    graph.add_node(IDENTIFY, partial(nodes.identify, team))
    graph.add_node(ESCALATE, partial(nodes.escalate, team))
    graph.add_node(EXAMINE, partial(nodes.examine, team))
    for agent in team.agents:
        graph.add_node(agent.name, partial(nodes.read, team, agent))
        graph.add_edge(agent.name, WEIGH)
    graph.add_node(WEIGH, partial(nodes.weigh, team))
    graph.add_node(DECIDE, partial(nodes.decide, team))
    graph.add_node(QUOTE, partial(nodes.quote, team))

    def after_weighing(state: State) -> str:
        return ESCALATE if state["round"] + 1 < len(team.rounds) else DECIDE

    readers = [agent.name for agent in team.agents if agent.kind == "reader"]
    askers = [agent.name for agent in team.agents if agent.kind != "reader"]
    graph.add_edge(first, IDENTIFY)
    graph.add_edge(IDENTIFY, ESCALATE)
    graph.add_conditional_edges(ESCALATE, _after_escalating, [*readers, EXAMINE, WEIGH])
    graph.add_conditional_edges(EXAMINE, _reading, askers)
    graph.add_conditional_edges(WEIGH, after_weighing, [ESCALATE, DECIDE])
    graph.add_edge(DECIDE, QUOTE)
    graph.add_edge(QUOTE, last)
    return graph


def _reading(state: State) -> list[str]:
    """The round's agents that have a post to read."""
    return [name for name, own in state["plans"].items() if any(p and p.reads for p in own)]


def _after_escalating(state: State) -> list[str]:
    """The LLM is reached only if some agent has a question for it."""
    asks = any(plan and plan.questions for own in state["plans"].values() for plan in own)
    return [EXAMINE] if asks else _reading(state) or [WEIGH]


def judge(graph: Graph, posts: list[Post], *, to_langsmith: bool = False) -> list[Outcome]:
    # LANGSMITH_TRACING may be set for some other project, and must not send posts anywhere.
    with langsmith.tracing_context(enabled=to_langsmith):
        state = graph.invoke(State(posts=posts), {"max_concurrency": 1})
    return list(state["outcomes"])
