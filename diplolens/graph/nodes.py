"""Each node hands its part of the state to an agent."""

from diplolens.agents.examiner import Request
from diplolens.agents.specialists import Specialist
from diplolens.graph.state import State
from diplolens.graph.team import Team
from diplolens.signals.aggregator import Role
from diplolens.signals.trace import Step


def identify(team: Team, state: State) -> State:
    return {"identities": [team.identifier.identify(post) for post in state["posts"]]}


def screen(team: Team, state: State) -> State:
    return {"cases": team.screener.screen_all(state["posts"], state["identities"])}


def plan(specialist: Specialist, state: State) -> State:
    return {"plans": {specialist.name: specialist.plan_all(state["cases"])}}


def examine(team: Team, state: State) -> State:
    questions: list[dict[Role, list[str]]] = [{} for _ in state["cases"]]
    for specialist in team.specialists:
        for index, planned in state["plans"][specialist.name].items():
            if planned.questions:
                questions[index].setdefault(specialist.role, []).extend(planned.questions)
    requests = [
        Request(case.identity.actor, case.post.text, own)
        for case, own in zip(state["cases"], questions, strict=True)
    ]
    return {"answers": team.examiner.ask(requests)}


def reports(team: Team, state: State) -> list[list[Step]]:
    """Each specialist's step for each post, with the signals that it drew from its answers."""
    cases, answers = state["cases"], state["answers"]
    steps: list[list[Step]] = [[] for _ in cases]
    for specialist in team.specialists:
        for index, planned in state["plans"][specialist.name].items():
            answered = answers[index].get(specialist.role)
            steps[index].append(specialist.report(cases[index], planned, answered))
    return steps


def adjudicate(team: Team, state: State) -> State:
    outcomes = team.adjudicator.adjudicate(state["cases"], reports(team, state), state["answers"])
    return {"outcomes": outcomes}


def quote(team: Team, state: State) -> State:
    return {"outcomes": team.evidence.quote_all(state["cases"], state["outcomes"])}
