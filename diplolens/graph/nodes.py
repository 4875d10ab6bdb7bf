"""The graph's nodes. Each takes the state, and returns the part that it changes."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice
from math import isfinite
from operator import add

from diplolens.agents.actor import Identity
from diplolens.agents.agent import Agent, Case, Finding, Plan
from diplolens.agents.examiner import Answer, Request, calls_of, error_of
from diplolens.errors import DiplolensError
from diplolens.graph.state import State
from diplolens.graph.team import Team
from diplolens.posts.post import Post
from diplolens.posts.text import words
from diplolens.signals.trace import Signal, Step

_NO_WORDS = Plan("not read: the post has nothing but links", reads=False)
_PARTS_A_BATCH = 32
"""Handing posts to the threads one by one would take a twentieth of the time."""


def identify(team: Team, state: State) -> State:
    cases = [new_case(team, post, team.identifier.identify(post)) for post in state["posts"]]
    return {"cases": cases, "round": -1}


def new_case(team: Team, post: Post, identity: Identity) -> Case:
    log_odds = {x: team.aggregator.base(x) for x in team.aggregator.labels_of(identity.actor)}
    return Case(post, identity, words(post.text), log_odds, [identity.step], {})


def escalate(team: Team, state: State) -> State:
    """Go on to the next round, whose agents each say which posts they need to read."""
    number = state["round"] + 1
    plans = {a.name: [_plan(a, case) for case in state["cases"]] for a in team.rounds[number]}
    return {"round": number, "plans": plans, "answers": {}}


def _plan(agent: Agent, case: Case) -> Plan | None:
    plan = None if case.error else agent.plan(case)
    return plan if case.words or plan is None else _NO_WORDS


def examine(team: Team, state: State) -> State:
    """Put all of a post's questions together, so that the LLM reads it once."""
    asked = {name: [p.questions if p else () for p in own] for name, own in state["plans"].items()}
    requests = [
        Request(case.identity.actor, case.post.text, [q for own in asked.values() for q in own[n]])
        for n, case in enumerate(state["cases"])
    ]
    replies = [iter(answers) for answers in team.examiner.ask(requests)]
    answers = {
        name: [list(islice(replies[n], len(questions))) for n, questions in enumerate(own)]
        for name, own in asked.items()
    }
    return {"answers": answers}


def read(team: Team, agent: Agent, state: State) -> State:
    """One agent's signals, for the posts that it planned to read."""

    def finding(index: int) -> Finding | None:
        plan, answers = state["plans"][agent.name][index], _answers(state, agent, index)
        if not (plan and plan.reads):
            return None
        if error := error_of(answers):
            return Finding([], error=error)
        found = agent.read(state["cases"][index], answers)
        return found._replace(signals=list(found.signals))

    spread, count = map if state["answers"] else team.pool.map, len(state["cases"])
    parts = batched(range(count), count // _PARTS_A_BATCH or 1)
    found = spread(lambda part: [*map(finding, part)], parts)
    return {"findings": {agent.name: [*chain.from_iterable(found)]}}


def _answers(state: State, agent: Agent, index: int) -> Sequence[Answer]:
    return state["answers"][agent.name][index] if state["answers"] else ()


def weigh(team: Team, state: State) -> State:
    """Add the round's signals to each label's log-odds, and its steps to the trace."""
    return {"cases": [_weighed(team, state, index) for index in range(len(state["cases"]))]}


def _weighed(team: Team, state: State, index: int) -> Case:
    case, earlier = state["cases"][index], list[Signal]()
    log_odds, steps, shares = dict(case.log_odds), list(case.steps), dict(case.shares)
    asked, error = case.asked, case.error
    for agent in team.rounds[state["round"]]:
        if (plan := state["plans"][agent.name][index]) is None:
            continue
        step = Step(agent.name, plan.note, plan.chance, (), (), agent.kind, agent.label)
        if plan.reads and (found := state["findings"][agent.name][index]):
            signals = tuple(_added(team, agent, found, log_odds, earlier))
            calls = calls_of(_answers(state, agent, index))
            step = step._replace(signals=signals, calls=calls, words=tuple(found.words))
            asked, error = asked + len(plan.questions), error or found.error
            for label, own in (found.shares or {}).items():
                shares[label] = list(map(add, shares[label], own)) if label in shares else own
        steps.append(step)
    return Case(case.post, case.identity, case.words, log_odds, steps, shares, asked, error)


def _added(
    team: Team, agent: Agent, found: Finding, log_odds: dict[str, float], earlier: list[Signal]
) -> Iterator[Signal]:
    """Add the signals that apply to `log_odds`. `earlier` has those of the round's specialists."""
    for signal in found.signals:
        if signal.label not in team.aggregator.family or not isfinite(signal.weight):
            raise DiplolensError(f"{agent.name} gave an unknown label or no number: {signal}.")
        if agent.kind == "specialist":
            if any(signal[:2] == other[:2] for other in earlier):
                continue  # Two labels share the question.
            earlier.append(signal := team.aggregator.rule(signal.label).capped(signal, earlier))
        if signal.label in log_odds:
            log_odds[signal.label] += signal.weight
            yield signal


def decide(team: Team, state: State) -> State:
    return {"outcomes": [team.adjudicator.decide(case) for case in state["cases"]]}


def quote(team: Team, state: State) -> State:
    if team.evidence is None:
        return {"outcomes": state["outcomes"]}
    # Threads help only where clauses are embedded.
    spread = team.pool.map if team.new_labels else map
    return {"outcomes": [*spread(team.evidence.quoted, state["cases"], state["outcomes"])]}
