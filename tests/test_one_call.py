"""The one-call systems, and `compare`."""

import json

import pytest

import diplolens
from diplolens import DiplolensError, Reply, Run, Settings
from diplolens.baselines.one_call import listed
from tests.conftest import NORLAND, POSTS, cli, norland_posts, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK, Scripted
from tests.standin import StandIn, completion


class Lister(Scripted):
    def __init__(self, reply):
        super().__init__()
        self.reply, self.chats = reply, []

    def write(self, chat):
        self.chats.append(chat)
        return Reply(text=self.reply(chat))


def rows(model, posts=POSTS[:1], system="one-call", **settings):
    source = write_jsonl("in.jsonl", posts)
    chosen = Settings(system=system, model=model, **settings)
    diplolens.label(source, "out.jsonl", settings=chosen, overwrite=True)
    return read_jsonl("out.jsonl")


@pytest.mark.parametrize(
    ("reply", "names"),
    [("CH1, doubt.", ["CH1", "doubt"]), ("None", []), ("", None), ("Not CH1", None), ("RU1", None)],
)
def test_only_a_plain_list_is_read(reply, names):
    assert listed(reply, ["CH1", "doubt"]) == names


def test_the_prompt_has_the_actors_labels_and_the_reply_becomes_the_usual_output():
    model = Lister(lambda chat: "CH1, doubt")
    (row,) = rows(model)
    assert (row["propaganda"], row["techniques"], row["narratives"]) == (True, ["doubt"], ["CH1"])
    (prompt,) = model.chats[0].turns
    assert "CH6" in prompt
    assert "RU1" not in prompt


def test_an_unreadable_reply_is_repaired_once_and_then_fails():
    assert rows(Lister(lambda chat: "CH1" if len(chat.turns) > 1 else "Well"))[0]["status"] == "ok"
    (row,) = rows(Lister(lambda chat: "Well"), POSTS[1:2])
    assert (row["status"], "narratives" in row) == ("failed", False)


def test_few_shot_shows_the_users_examples():
    shots = [{"text": "A solved one.", "country": "China", "narratives": ["CH2"]}]
    model = Lister(lambda chat: "none")
    rows(model, system="few-shot", examples=write_jsonl("shots.jsonl", shots))
    first, answer, _ = model.chats[0].turns
    assert ("A solved one." in first, answer) == (True, "CH2")


def test_a_backend_that_cannot_write_is_named():
    with pytest.raises(DiplolensError, match="only yes or no"):
        rows(Scripted())


def test_a_server_can_be_the_model():
    def reply(request):
        return completion(request, "<think>CH2?</think>CH1") if not request.questions else None

    with StandIn(fault=reply) as server:
        assert rows("m", base_url=server.url)[0]["narratives"] == ["CH1"]


@pytest.mark.parametrize("system", ["one-call", "few-shot"])
def test_a_real_model_always_gives_a_list_and_reads_the_shared_prompt_once(system, small_model):
    settings = Settings(system=system, model=small_model, codebook=NORLAND)
    summary = diplolens.label(norland_posts(), settings=settings)
    assert summary.complete
    assert summary.usage.cached_tokens > summary.usage.input_tokens / 2
    with Run.open(summary.run) as run:
        assert all(trace.calls[0].reply for trace in run.traces())


def test_compare_gives_scores_paired_gains_time_and_cost():
    gold = write_jsonl(
        "gold.jsonl",
        [
            {"id": n, "text": probe.text, "actor": probe.actor, "narratives": narratives}
            for n, probe in enumerate(CODEBOOK.probes)
            for narratives in [[x.id for x in CODEBOOK.narratives if x.id in probe.labels]]
        ],
    )
    silent, agents, itself = diplolens.compare(
        gold,
        {
            "silent": Settings(system="one-call", model=Lister(lambda chat: "none")),
            "agents": Settings(model=Scripted(), screener=False),
            "gold": gold,
        },
    )
    assert [s.scores["narratives"].value for s in (silent, agents, itself)] == [0, 1, 1]
    assert (silent.gains, agents.gains["narratives"].low) == ({}, 1)
    assert (agents.seconds > 0, agents.cost, itself.seconds) == (True, 0, None)
    assert "Less the first" in cli("compare", gold, "effort=fast", gold).stdout
    assert json.loads(cli("compare", gold, "effort=fast", "--json").stdout)[0]["posts"] == 40
    assert "efort" in cli("compare", gold, "efort=fast").stderr
