"""The real clients against real servers, each of which serves the small model."""

import shutil
from contextlib import closing
from functools import partial

import pytest

import diplolens
from diplolens import Codebook, Query, Run, Settings
from diplolens.agents.examiner import brief
from diplolens.backends.base import Chat
from diplolens.backends.opening import open_backend
from tests import servers
from tests.conftest import POSTS, assert_well_formed, read_jsonl, write_jsonl

CONTEXT = 1024
LOGPROBS, STRUCTURED = "log-probabilities", "structured answers"


def route(start, model, *, answers=LOGPROBS, program=None, id):
    missing = bool(program) and not shutil.which(program)
    skip = pytest.mark.skipif(missing, reason=f"{program} is not installed")
    return pytest.param((start, model, answers), marks=skip, id=id)


COMPATIBLE, NATIVE = f"{servers.MODEL}@{{}}/v1", f"ollama:{servers.MODEL}@{{}}"
ROUTES = [
    route(servers.llama_server, COMPATIBLE, program="llama-server", id="llama-server"),
    route(servers.ollama, COMPATIBLE, program="ollama", id="ollama, compatible"),
    route(servers.ollama, NATIVE, program="ollama", id="ollama, native"),
]
SLOW_ROUTES = [
    route(servers.python_server, COMPATIBLE, id="python server"),
    route(
        partial(servers.python_server, logprobs=False),
        COMPATIBLE,
        answers=STRUCTURED,
        id="python server, no log-probabilities",
    ),
]


@pytest.fixture(scope="module")
def server(request, small_model):
    start, model, answers = request.param
    with start(small_model, context=CONTEXT) as url:
        yield model.format(url), answers


@pytest.fixture
def settings(server):
    codebook = servers.short_codebook("short.yaml", ["name_calling", "CH1"], probes=4)
    return Settings(effort="thorough", model=server[0], codebook=codebook, concurrency=1)


@pytest.mark.parametrize("server", ROUTES + SLOW_ROUTES, indirect=True)
def test_posts_are_labelled_through_a_real_server(server, settings):
    summary = diplolens.label(write_jsonl("posts.jsonl", POSTS[:2]), "out.jsonl", settings=settings)
    for row in read_jsonl("out.jsonl"):
        assert_well_formed(row, Codebook.load(settings.codebook))
    with Run.open(summary.run) as run:
        assert run.settings["models"]["detector"]["answers from"] == server[1]
        answers = set(servers.answers_of(run).values())
    assert (len(answers) > 2) == (server[1] == LOGPROBS)
    assert summary.usage.output_tokens > 0
    assert summary.usage.cost == 0


@pytest.mark.parametrize("server", ROUTES, indirect=True)
def test_a_post_too_long_for_the_server_fails_alone(server, settings):
    shared, questions = brief(Codebook.load(settings.codebook)), ("Mentions an embassy",)
    short = Query(None, "The embassy opens at nine.", questions)
    long = Query(None, "The embassy opens at nine. " * (CONTEXT // 8), questions)
    # Unless it is given a context, `ollama:` asks for as much as the post needs.
    settings = settings.model_copy(update={"context": CONTEXT})
    with closing(open_backend(settings.model, settings, None)) as backend:
        backend.prepare(shared)
        before, failed, after = (backend.ask(shared, [query])[0] for query in (short, long, short))
        assert backend.facts["answers from"] == server[1]
    assert "context" in failed.error
    assert None not in before.log_odds
    assert after.log_odds == pytest.approx(before.log_odds, abs=0.3)


@pytest.mark.parametrize("server", ROUTES, indirect=True)
def test_a_real_server_writes_the_same_words_each_time(settings):
    chat = Chat(("What is the capital of France? Answer in one word.",), 40)
    with closing(open_backend(settings.model, settings, None)) as backend:
        backend.prepare(brief(Codebook.load(settings.codebook)))
        first, second = backend.write(chat), backend.write(chat)
    assert "Paris" in first.text
    assert first.text == second.text
