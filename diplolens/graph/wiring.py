"""The graph of agents."""

from functools import partial

import langsmith
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from diplolens.agents import actor, adjudicator, evidence, screener
from diplolens.graph import nodes
from diplolens.graph.state import State
from diplolens.graph.team import Team
from diplolens.posts.post import Post
from diplolens.signals.trace import Outcome

EXAMINER = "examiner"
Graph = CompiledStateGraph[State, None, State, State]


def wire(team: Team) -> StateGraph[State, None, State, State]:
    """The specialists choose their questions side by side, and the examiner asks them together."""
    graph = StateGraph(State)
    graph.add_node(actor.NAME, partial(nodes.identify, team))
    graph.add_node(screener.NAME, partial(nodes.screen, team))
    graph.add_node(EXAMINER, partial(nodes.examine, team))
    graph.add_node(adjudicator.NAME, partial(nodes.adjudicate, team))
    graph.add_node(evidence.NAME, partial(nodes.quote, team))

    graph.add_edge(START, actor.NAME)
    graph.add_edge(actor.NAME, screener.NAME)
    for specialist in team.specialists:
        graph.add_node(specialist.name, partial(nodes.plan, specialist))
        graph.add_edge(screener.NAME, specialist.name)
    graph.add_edge([specialist.name for specialist in team.specialists], EXAMINER)
    graph.add_edge(EXAMINER, adjudicator.NAME)
    graph.add_edge(adjudicator.NAME, evidence.NAME)
    graph.add_edge(evidence.NAME, END)
    return graph


def judge(graph: Graph, posts: list[Post], *, to_langsmith: bool = False) -> list[Outcome]:
    # LANGSMITH_TRACING may be set for some other project, and must not send posts anywhere.
    with langsmith.tracing_context(enabled=to_langsmith):
        outcomes: list[Outcome] = graph.invoke(State(posts=posts), {"max_concurrency": 1})[
            "outcomes"
        ]
    return outcomes
