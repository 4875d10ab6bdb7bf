"""`graph`: the graph of agents, drawn from its real nodes and edges."""

import textwrap
from graphlib import TopologicalSorter
from itertools import groupby
from pathlib import Path

from diplolens.agents.examiner import Examiner
from diplolens.codebook.schema import Codebook
from diplolens.graph.assembly import form_team
from diplolens.graph.wiring import wire
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings

_WIDTH = 68


def draw_graph(codebook: str | Path | None = None, *, mermaid: bool = False) -> str:
    book, settings = Codebook.load(codebook), Settings(effort="balanced", screener=False)
    with form_team(settings, book, Fitted(), Examiner(book, {}), {}) as team:
        graph = wire(team).compile().get_graph()
    if mermaid:
        return graph.draw_mermaid(with_styles=False)
    order, boxes = TopologicalSorter[str](), []
    for edge in graph.edges:
        order.add(edge.target, edge.source)
    order.prepare()
    while ready := order.get_ready():
        order.done(*ready)
        if names := [name for name in graph.nodes if name in ready and not name.startswith("__")]:
            boxes.append(_box(names))
    arrow = "\n" + "▼".center(_WIDTH + 4).rstrip() + "\n"
    return arrow.join(["posts".center(_WIDTH + 4), *boxes, "verdicts".center(_WIDTH + 4)])


def _box(names: list[str]) -> str:
    """The agents that work side by side."""
    lines = names
    if len(names) > 1:
        lines = []
        for role, own in groupby(names, lambda name: name.split()[-1]):
            labels = [name.split()[0] for name in own]
            lines += [
                f"{len(labels)} {role}s, side by side",
                *textwrap.wrap("  ".join(labels), _WIDTH),
            ]
    width = max(map(len, lines)) + 2
    rows = [f"┌{'─' * width}┐", *(f"│{line:^{width}}│" for line in lines), f"└{'─' * width}┘"]
    return "\n".join(row.center(_WIDTH + 4).rstrip() for row in rows)
