"""What flows through the graph: one batch of posts, and a list of findings for each stage."""

import operator
from typing import Annotated, TypedDict

from diplolens.agents.actor import Identity
from diplolens.agents.screener import Case
from diplolens.agents.specialists import Plan
from diplolens.backends.dispatch import Answered
from diplolens.posts.post import Post
from diplolens.signals.aggregator import Role
from diplolens.signals.trace import Outcome


class State(TypedDict, total=False):
    posts: list[Post]
    identities: list[Identity]
    cases: list[Case]
    plans: Annotated[dict[str, dict[int, Plan]], operator.or_]
    """By specialist, then by post. Each writes its own key, so their order cannot matter."""
    answers: list[dict[Role, Answered]]
    outcomes: list[Outcome]
