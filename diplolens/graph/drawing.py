"""`graph`: the graph of agents, drawn from its real nodes and edges."""

import textwrap
from itertools import groupby
from pathlib import Path

from diplolens.agents.examiner import Examiner
from diplolens.codebook.schema import Codebook
from diplolens.graph.team import form_team
from diplolens.graph.wiring import DECIDE, ESCALATE, EXAMINE, IDENTIFY, QUOTE, WEIGH, wire
from diplolens.screener.fitted import Fitted
from diplolens.settings import Settings

_WIDTH = 68


def draw_graph(codebook: str | Path | None = None, *, mermaid: bool = False) -> str:
    book, settings = Codebook.load(codebook), Settings(effort="balanced")
    with form_team(settings, book, Fitted(), Examiner(book, {}), {}) as team:
        if mermaid:
            return wire(team).compile().get_graph().draw_mermaid(with_styles=False)
    parts = ["posts", _box([IDENTIFY])]
    for number, agents in enumerate(team.rounds):
        route = f", through the {EXAMINE}" * (agents[0].kind != "reader")
        parts += [f"{ESCALATE} what is unsure{route}"] * bool(number)
        parts += [_box([agent.name for agent in agents]), WEIGH]
    drawn = "\n▼\n".join([*parts, DECIDE, _box([QUOTE]), "verdicts"])
    return "\n".join(line.center(_WIDTH + 4).rstrip() for line in drawn.splitlines())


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
    return "\n".join(rows)
