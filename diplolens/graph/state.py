"""What flows through the graph: one batch of posts, and what has been found about each."""

import operator
from typing import Annotated, TypedDict

from diplolens.agents.agent import Case, Finding, Plan
from diplolens.agents.examiner import Answer
from diplolens.posts.post import Post
from diplolens.signals.trace import Outcome


class State(TypedDict, total=False):
    """Every list has an item for each post. The dictionaries are by agent."""

    posts: list[Post]
    cases: list[Case]
    round: int
    """The index of the latest round of agents."""
    plans: dict[str, list[Plan | None]]
    answers: dict[str, list[list[Answer]]]
    findings: Annotated[dict[str, list[Finding | None]], operator.or_]
    """Each agent writes its own key, so their order cannot matter."""
    outcomes: list[Outcome]
