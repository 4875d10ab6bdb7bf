"""What differs between providers: their refusals, limits, caches and bills."""

import json
import logging
import math
from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI

from diplolens import Chat, DiplolensError, Price, Reply, Settings
from diplolens.backends.dispatch import Budget
from diplolens.backends.opening import open_backend
from diplolens.backends.remote.faults import Kind, ServerError, classify
from diplolens.graph.models import open_model
from diplolens.runs.store.database import writing
from diplolens.runs.store.recorder import Recorder
from tests.remote import BRIEF, PRICED, QUERY, ask, facts, is_post, label, prepared
from tests.scripted import CODEBOOK
from tests.standin import Response, StandIn, completion, error

FLAGGED = 'm requires moderation on Vendor. Your input was flagged for "harassment"'
NO_BALANCE = "Your credit balance is too low to access the Anthropic API."
SLOW_DOWN = {
    "code": 429,
    "status": "RESOURCE_EXHAUSTED",
    "details": [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "1s"}],
}
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def queries(count):
    return [replace(QUERY, text=f"{QUERY.text} ({n})") for n in range(count)]


@pytest.fixture
def dispatched():
    """Asks through stored answers and the budget, as a run does, but without calibrating."""
    with writing(None) as database:
        log = Recorder(database)

        def run(asked, **given):
            settings = Settings(**given)
            budget = Budget(settings.max_cost, log.spent())
            with open_model(settings.model, settings, CODEBOOK, log, budget) as model:
                return model.write(asked) if isinstance(asked[0], Chat) else model.ask(asked)

        run.log = log
        yield run


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (403, "You are not allowed to request logprobs from this model", Kind.REFUSED),
        (403, FLAGGED, Kind.POST),
        (403, "Country, region, or territory not supported", Kind.STOP),
        (400, {"message": "The response was filtered", "code": "content_filter"}, Kind.POST),
        (400, NO_BALANCE, Kind.STOP),
        (400, "API key not valid. Please pass a valid API key.", Kind.STOP),
        (400, "'max_tokens' is too large: 56. The maximum context length is 2048", Kind.TOO_LONG),
        (400, "the request exceeds the available context size", Kind.TOO_LONG),
        (400, {"message": "Bad", "metadata": {"flagged_input": NO_BALANCE}}, Kind.REFUSED),
        (429, {"message": QUOTA, "code": "insufficient_quota"}, Kind.STOP),
        (429, {"message": QUOTA, **SLOW_DOWN}, Kind.WAIT),
        (429, "Request too large for m on tokens per min (TPM)", Kind.TOO_LONG),
        (503, "Loading model", Kind.WAIT),
        (529, "Overloaded", Kind.WAIT),
        (502, "<html>Bad gateway</html>", Kind.RETRY),
    ],
)
def test_an_error_is_sorted_by_its_words_as_well_as_its_status(status, body, kind):
    assert classify(ServerError(status, {"error": body}, {})).kind is kind


_KEYS = st.sampled_from(["error", "detail", "message", "code", "metadata", "raw", "loc"])
_JSON = st.recursive(
    st.none() | st.integers() | st.text(), lambda own: st.lists(own) | st.dictionaries(_KEYS, own)
)


@given(st.integers(300, 599), _JSON, st.text() | st.sampled_from(["nan", "inf", "-1", "2"]))
def test_any_error_has_a_message_and_a_possible_wait(status, body, after):
    fault = classify(ServerError(status, body, {"retry-after": after}))
    assert fault.message
    assert fault.wait is None or fault.wait >= 0


def test_a_reasoning_model_goes_on_without_what_it_refuses_and_says_so(caplog):
    def gpt_5(request):
        if "max_tokens" in request.body:
            return error(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in request.body:
            return error(400, "'temperature' does not support 0 with this model.")
        return request.wants_logprobs and error(
            403, "You are not allowed to request logprobs from this model"
        )

    with StandIn(fault=gpt_5) as server, caplog.at_level(logging.INFO, "diplolens"):
        assert label(server, 1, model="openai:gpt-5")[0].complete
    assert facts()["does without"] == "logprobs, max_tokens, temperature"
    assert "without logprobs" in caplog.text
    assert server.posts[0].body["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize("refused", ["temperature", "max_tokens", "logprobs"])
def test_an_error_that_names_no_option_costs_only_the_one_that_is_refused(refused):
    with StandIn(fault=lambda r: refused in r.body and error(400, "Invalid argument")) as server:
        backend, reply = ask(model=f"m@{server.url}")
    assert reply.log_odds
    assert backend.facts["does without"] == refused


def test_a_server_that_refuses_everything_cannot_be_used():
    with (
        StandIn(fault=lambda r: error(400, "Unknown tenant")) as server,
        pytest.raises(DiplolensError, match="Unknown tenant"),
    ):
        ask(model=f"m@{server.url}")


def vllm(context):
    def fault(request):
        read = sum(len(text) for _, text in request.turns) // 4
        return read + request.body.get("max_tokens", 0) > context and error(
            400,
            f"'max_tokens' or 'max_completion_tokens' is too large. This model's maximum context "
            f"length is {context} tokens and your request has {read} input tokens.",
        )

    return fault


def test_a_context_that_is_too_short_drops_no_option():
    with StandIn(fault=vllm(512)) as server, pytest.raises(DiplolensError, match="a context of"):
        ask(model=f"m@{server.url}")
    assert len(server.requests) == 1


def thinks(request):
    """Only on posts, and for 700 tokens."""
    if request.is_post and request.body["max_tokens"] < 700:
        usage = {"completion_tokens": request.body["max_tokens"]}
        return completion(request, None, finish="length", usage=usage, reasoning_content="So")
    return not request.questions and completion(request, "<think>So</think>none")


def test_a_model_that_thinks_only_on_harder_posts_gets_room(dispatched):
    with StandIn(fault=thinks) as server:
        answers = dispatched(queries(5), model=f"m@{server.url}", concurrency=1)
        assert [answered.error for answered in answers] == [None] * 5
        assert len(server.posts) == 6
        assert dispatched([Chat(("Which?",), 20)], model=f"m@{server.url}")[0].text == "none"


def test_room_to_think_shrinks_to_fit_the_context_and_no_option_is_lost(dispatched):
    with StandIn() as server:
        context = ask(model=f"m@{server.url}")[1].input_tokens + 2000
        server.fault = lambda r: vllm(context)(r) or thinks(r)
        assert not dispatched([QUERY], model=f"m@{server.url}")[0].error
    assert {"logprobs", "response_format", "max_tokens"} <= server.posts[-1].body.keys()


def test_room_to_think_stays_within_the_cost_limit(dispatched):
    def long_winded(request):
        usage = {"completion_tokens": request.body["max_tokens"]}
        return thinks(request) or server.answer(request, usage=usage)

    with StandIn(fault=long_winded) as server:
        answers = dispatched(queries(30), model=f"m@{server.url}", max_cost=0.15, **PRICED)
    assert 0 < sum(not answered.error for answered in answers) < 30
    assert dispatched.log.spent() <= 0.15


def test_the_trial_request_stays_within_the_cost_limit(dispatched):
    with StandIn() as server, pytest.raises(DiplolensError, match="--max-cost"):
        dispatched([QUERY], model=f"m@{server.url}", max_cost=0, **PRICED)
    assert not server.requests


def test_a_post_that_moderation_flags_fails_alone():
    with StandIn(fault=lambda r: is_post(r, 1) and error(403, FLAGGED)) as server:
        _, rows = label(server, model="openrouter:vendor/m")
    assert [row["status"] for row in rows] == ["ok", "failed", "ok"]
    assert "flagged" in rows[1]["error"]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (Response({"error": {"code": 403, "message": FLAGGED}}), "flagged"),
        (Response({"promptFeedback": {"blockReason": "OTHER"}}), "content filter"),
    ],
)
def test_a_failure_that_comes_with_200_fails_the_post(response, cause):
    with StandIn(fault=lambda r: r.is_post and response) as server:
        model = f"google_genai:m@{server.root}" if "filter" in cause else f"m@{server.url}"
        assert cause in ask(model=model)[1].error


def test_a_page_that_is_no_api_is_named():
    with (
        StandIn(fault=lambda r: Response("<html>Sign in</html>")) as server,
        pytest.raises(DiplolensError, match="not a chat completion"),
    ):
        ask(model=f"m@{server.url}")


@pytest.mark.parametrize(("message", "most"), [(NO_BALANCE, 1), ("Account frozen", 10)])
def test_an_account_that_stops_working_stops_the_run(message, most, dispatched):
    with (
        StandIn(fault=lambda r: server.posts and error(400, message)) as server,
        pytest.raises(DiplolensError, match=message),
    ):
        dispatched(queries(40), model=f"anthropic:m@{server.root}", concurrency=1)
    assert len(server.posts) == most


def test_many_posts_that_are_refused_do_not_stop_the_others(dispatched):
    with StandIn(fault=lambda r: "(" in r.text and error(400, "No")) as server:
        answers = dispatched([*queries(25), QUERY], model=f"m@{server.url}", concurrency=1)
    assert [bool(answered.error) for answered in answers] == [True] * 25 + [False]


@pytest.mark.parametrize("through_langchain", [False, True])
def test_all_requests_pause_for_geminis_retry_delay(through_langchain, dispatched):
    def limit(request):
        if request.is_post and request.at < server.posts[0].at + 0.9:
            refused.append(request)
            return error(429, QUOTA, SLOW_DOWN)

    refused = []
    with StandIn(fault=limit) as server:
        model = f"google_genai:m@{server.root}"
        if through_langchain:
            model = ChatGoogleGenerativeAI(
                model="m", base_url=server.root, api_key="invented", max_retries=1
            )
        answers = dispatched(queries(12), model=model, concurrency=4)
    assert not any(answered.error for answered in answers)
    assert 0 < len(refused) <= 4


def test_ollama_is_greedy_structured_and_gives_log_probabilities(monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("OLLAMA_HOST", server.host)
        backend, reply = ask(model="ollama:q:4b")
    body = server.posts[0].body
    assert (body["model"], body["think"], body["truncate"]) == ("q:4b", False, False)
    assert (body["options"]["temperature"], body["format"]["required"]) == (0, ["1", "2"])
    assert body["options"]["num_ctx"] > reply.input_tokens + body["options"]["num_predict"]
    assert reply.log_odds == pytest.approx([math.log(0.002 / 0.998)] * 2)
    assert backend.concurrency == 2


def test_gemini_is_greedy_structured_and_its_thinking_is_counted():
    usage = {"prompt_tokens": 9000, "completion_tokens": 10, "total_tokens": 9510}
    with StandIn(fault=lambda r: server.answer(r, usage=usage)) as server:
        _, reply = ask(model=f"google_genai:m@{server.root}", api_key="invented")
    request = server.posts[0]
    config = request.body["generationConfig"]
    assert (request.path, request.headers["x-goog-api-key"]) == (
        "/v1beta/models/m:generateContent",
        "invented",
    )
    assert (config["temperature"], config["responseJsonSchema"]["required"]) == (0, ["1", "2"])
    assert reply.log_odds == pytest.approx([math.log(0.002 / 0.998)] * 2)
    assert reply.output_tokens == 510


def test_anthropic_is_greedy_and_structured_where_the_model_allows():
    with StandIn() as server:
        ask(model=f"anthropic:m@{server.root}")
        server.fault = lambda r: (
            "temperature" in r.body and error(400, "`temperature` is deprecated for this model.")
        )
        backend, _ = ask(model=f"anthropic:m@{server.root}")
    assert [request.body.get("temperature") for request in server.posts] == [0, None]
    assert all(r.body["output_config"]["format"]["schema"]["required"] for r in server.posts)
    assert backend.facts["does without"] == "temperature"


def caching(server, mark):
    """Bills a marked prefix as written once and then read. Without a mark, all is written."""

    def fault(request):
        total, prefix = server.answer(request).body["usage"]["prompt_tokens"], request.turns[0][1]
        marked = mark in json.dumps(request.body.get("system") or request.body["messages"][0])
        kind = "cached_tokens" if marked and len(server.requests) > 1 else "cache_write_tokens"
        details = {kind: len(prefix) // 4 if marked else total}
        return server.answer(request, usage={"prompt_tokens_details": details})

    return fault


@pytest.mark.parametrize(
    ("model", "mark"),
    [
        ("anthropic:claude-sonnet-4-5@{root}", "cache_control"),
        ("openrouter:anthropic/claude-sonnet-4.5@{root}/v1", "cache_control"),
        ("azure_openai:gpt-5.6@{root}", "prompt_cache_breakpoint"),
        ("openai:gpt-6-luna", "prompt_cache_breakpoint"),
    ],
)
def test_the_prefix_is_cached_and_writing_it_is_billed(model, mark, monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        server.fault = caching(server, mark)
        model = model.format(root=server.root)
        with closing(open_backend(model, Settings(model=model), None)) as backend:
            (first,), (second,) = backend.prepare(BRIEF), backend.ask(BRIEF, [QUERY])
    assert first.cache_write_tokens == second.cached_tokens > 0.9 * second.input_tokens
    price = backend.price
    assert price.cache_write == pytest.approx(1.25 * price.input)
    unwritten = price.of(replace(first, cache_write_tokens=0))
    assert price.of(first) - unwritten == pytest.approx(
        0.25 * price.input * first.cache_write_tokens / 1e6
    )


def test_older_models_get_no_cache_mark():
    with StandIn() as server:
        ask(model=f"gpt-5.5@{server.url}")
    assert "cache" not in json.dumps(server.requests[0].body)


def test_the_solved_turns_of_a_chat_are_cached():
    with StandIn() as server, prepared(model=f"anthropic:m@{server.root}") as backend:
        backend.write(Chat(("First?", "one", "Second?"), 9))
    messages = server.requests[-1].body["messages"]
    assert ["cache_control" in str(message) for message in messages] == [False, True, False]


def test_cache_writes_count_towards_the_cost_limit(dispatched):
    with StandIn() as server:
        server.fault = caching(server, "never sent")
        dispatched(queries(60), model=f"m@{server.url}", max_cost=0.1, **PRICED)
    usages = [server.answer(request).body["usage"] for request in server.requests]
    billed = sum(1.25 * u["prompt_tokens"] + 4 * u["completion_tokens"] for u in usages) / 1e6
    assert dispatched.log.spent() == pytest.approx(billed)
    assert billed <= 0.1


def test_the_summary_counts_the_caches_reads_and_writes():
    with StandIn() as server:
        server.fault = caching(server, "cache_control")
        usage = label(server, 1, model="anthropic:m", base_url=server.root)[0].usage
    assert usage.cached_tokens == (usage.requests - 1) * usage.cache_write_tokens > 0


def test_a_price_of_three_figures_and_a_reply_without_cache_writes_cost_as_before():
    assert Price(2, 1, 4).of(Reply((), None, (), "", 10**6, 500_000, 10**6)) == 5.5


def test_azure_openai(monkeypatch):
    with StandIn() as server:
        monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", f"{server.root}/")
        monkeypatch.setenv("AZURE_OPENAI_API_KEY", "of-azure")
        backend, reply = ask(model="azure_openai:gpt-4o")
    request = server.posts[0]
    assert (request.path, request.body["model"]) == ("/openai/v1/chat/completions", "gpt-4o")
    assert request.headers["api-key"] == "of-azure"
    assert reply.log_odds
    assert backend.price.input > 0


def test_a_users_langchain_model_serves_one_run_after_another():
    with StandIn() as server:
        model = ChatOpenAI(model="mine", base_url=server.url, api_key="invented", max_retries=0)
        assert [ask(model=model)[1].requests for _ in range(2)] == [1, 1]


def test_jobs_are_split_to_fit_the_batch_queue(dispatched):
    with StandIn() as server:
        server.queue_limit = 10 * ask(model=f"m@{server.url}")[1].input_tokens
        answers = dispatched(queries(30), model=f"m@{server.url}", batch_api=True)
    assert not any(answered.error for answered in answers)
    fitting = [file for file in server.files if server.tokens_in(file) <= server.queue_limit]
    assert len(fitting) == len(server.files) - 1 <= 4
    assert sum(len(server.files[file]) for file in fitting) == 30


def test_a_batch_whose_file_has_expired_is_asked_again(dispatched):
    with StandIn() as server:
        settings = Settings(model=f"m@{server.url}", batch_api=True)
        with closing(open_backend(settings.model, settings, dispatched.log)) as backend:
            backend.prepare(BRIEF)
            backend.ask(BRIEF, [QUERY])
            backend.ask(BRIEF, [QUERY])
            assert len(server.batches) == 1
            server.expired.add("file-0")
            assert backend.ask(BRIEF, [QUERY])[0].log_odds
    assert len(server.batches) == 2


def test_a_batch_gets_room_to_think(dispatched):
    with StandIn(fault=thinks) as server:
        answers = dispatched(queries(3), model=f"m@{server.url}", batch_api=True)
    assert not any(answered.error for answered in answers)


@pytest.mark.parametrize(("context", "cut"), [(4096, True), (8192, False)])
def test_a_prompt_that_ollamas_compatible_route_cuts_by_a_little_fails(context, cut):
    def ollama(request):
        padding = len(request.prompt.rpartition("fish")[2].split())
        tokens = min(4096 + padding, context) if request.is_post else 4080
        response = server.answer(request, usage={"prompt_tokens": tokens})
        return Response(response.body | {"system_fingerprint": "fp_ollama"})

    with StandIn(fault=ollama) as server:
        _, reply = ask(model=f"m@{server.url}")
    assert ("cut the prompt" in (reply.error or "")) == cut


@pytest.mark.parametrize(
    "identity",
    [
        "openai:gpt-4o-mini:58115d431995e06a",
        "anthropic:claude-x:9f9bb4010b8fbf9f",
        "google_genai:gemini-2.5-flash:53890807a2b06807",
    ],
)
def test_identities_are_those_that_0_2_0_stored_its_paid_answers_under(identity):
    model = identity.rpartition(":")[0]
    with closing(open_backend(model, Settings(model=model), None, offline=True)) as backend:
        assert backend.identity == identity
