"""The graph's shape, agents of one's own, and the graph of one post."""

import json
import os
import runpy
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph_sdk import get_sync_client

import diplolens
from diplolens import Agent, DiplolensError, Finding, Settings, Signal
from diplolens.graph.studio import PostIn, ResultOut
from tests.conftest import EXAMPLES, POSTS, ROOT
from tests.scripted import Scripted

FAST = Settings(effort="fast")
POST = {"text": POSTS[0]["text"], "actor": "China"}


def updates(settings):
    with diplolens.open_graph(settings) as graph:
        return [next(iter(update.items())) for update in graph.stream(POST, stream_mode="updates")]


def test_fast_never_reaches_the_examiner_or_a_specialist():
    assert {node for node, _ in updates(FAST)} == {
        *("post", "actor identifier", "escalate", "screener", "weigh"),
        *("decide", "evidence", "result"),
    }


def test_a_specialist_gives_its_signals_in_its_own_node_and_they_are_then_weighed():
    found = updates(Settings(effort="thorough", model=Scripted()))
    order = [node for node, _ in found]
    (finding,) = dict(found)["CH1 extractor"]["findings"]["CH1 extractor"]
    assert {signal.label for signal in finding.signals} == {"CH1"}
    assert order.index("screener") < order.index("examiner") < order.index("CH1 extractor")
    assert "weigh" in order[order.index("CH1 extractor") : order.index("decide")]
    assert "RU1 extractor" not in order


class Always(Agent):
    name = "always"

    def __init__(self, label, weight):
        self.signal = Signal(label, "always", weight, weight)

    def read(self, case, answers):
        return Finding([self.signal])


def test_an_added_agent_moves_labels_and_its_old_verdicts_are_not_reused():
    for weight, count in ((50.0, sum(post["country"] == "China" for post in POSTS)), (-50.0, 0)):
        settings = Settings(effort="fast", agents=[Always("CH3", weight)])
        assert diplolens.label(EXAMPLES, settings=settings).labels["CH3"] == count


def test_a_signal_for_an_unknown_label_is_an_error():
    with pytest.raises(DiplolensError, match=r"always .*CH9"):
        diplolens.explain("Hello.", settings=Settings(effort="fast", agents=[Always("CH9", 1.0)]))


def test_the_example_of_an_agent_runs(capsys):
    runpy.run_path(ROOT / "examples" / "own_agent.py")
    before, after = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert after > before


def test_the_graph_is_a_node_of_another_graph():
    class Theirs(PostIn, ResultOut):
        pass

    with diplolens.open_graph(FAST) as ours:
        graph = StateGraph(Theirs).add_node("label", ours).add_edge(START, "label")
        thread = {"configurable": {"thread_id": "1"}}
        result = graph.compile(InMemorySaver()).invoke(POST, thread)["result"]
    expected = diplolens.explain(POST["text"], actor="China", settings=FAST).result
    assert result.items() <= expected.items()
    assert "CH1" in result["narratives"]


@pytest.fixture
def development_server(small_model):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    Path("langgraph.json").write_text((ROOT / "langgraph.json").read_text())
    book = {"narratives": [{"name": "Blames", "description": "Blames someone."}]}
    Path("book.yaml").write_text(json.dumps(book))
    variables = {"DIPLOLENS_MODEL": str(small_model), "DIPLOLENS_CODEBOOK": "book.yaml"}
    quiet = {"LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
    command = [Path(sys.executable).with_name("langgraph"), "dev", "--no-browser", "--no-reload"]
    command += ["--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, env=os.environ | variables | quiet) as server:
        try:
            for _ in range(600):
                try:
                    httpx.get(f"http://127.0.0.1:{port}/ok").raise_for_status()
                    break
                except httpx.HTTPError:
                    assert server.poll() is None
                    time.sleep(0.5)
            yield get_sync_client(url=f"http://127.0.0.1:{port}", api_key=None)
        finally:
            server.terminate()


def test_the_development_server_steps_through_a_post_on_a_real_model(development_server):
    client = development_server
    assert "examiner" in {node["id"] for node in client.assistants.get_graph("diplolens")["nodes"]}
    thread, visited = client.threads.create()["thread_id"], []
    post = {"text": "They lied to us."}
    state = client.runs.wait(thread, "diplolens", input=post, interrupt_after="*")
    while following := client.threads.get_state(thread)["next"]:
        visited += following
        state = client.runs.wait(thread, "diplolens", interrupt_after="*")
    assert {"examiner", "blames extractor", "weigh", "decide"} <= {*visited}
    assert (state["result"]["status"], state["result"]["asked"] > 0) == ("ok", True)
