"""Each key goes to its own host alone, and a file that the user did not choose sends nothing out.

Tests of the providers' own hosts only look addresses up. They send nothing.
"""

import logging
import threading
import traceback
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

import diplolens
from diplolens import Changes, Chat, DiplolensError, Lab, Run, Settings
from diplolens.backends.remote import addresses
from diplolens.backends.remote.addresses import address_of
from diplolens.backends.remote.keys import key_for
from diplolens.backends.remote.opening import check_chosen
from tests.conftest import numbered, write_jsonl
from tests.remote import BRIEF, QUERY, ask, is_post, label, prepared
from tests.standin import Response, StandIn, completion, error

KEY = "invented-0123456789abcdefghij"
VARIABLES = "OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA", "OPENROUTER", "AZURE_OPENAI"
PREFIXES = "", "openai:", "anthropic:", "google_genai:", "ollama:", "openrouter:", "azure_openai:"
NATIVE = "anthropic:", "google_genai:", "ollama:", "azure_openai:"
SERVER = "https://models.example/v1"


@pytest.fixture
def provider_keys(monkeypatch):
    for name in VARIABLES:
        monkeypatch.setenv(f"{name}_API_KEY", f"{KEY}-{name}")
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", KEY)


def routes(**given):
    """The host of each model, and the variable whose key goes there."""
    settings = Settings(**given)
    found = [address_of(name, settings) for name in addresses.remote_names(settings)]
    return [(own.host, (key := key_for(own, settings)) and key.source) for own in found]


@pytest.mark.parametrize("prefix", PREFIXES)
def test_no_providers_key_goes_to_an_address_that_the_user_gives(prefix, provider_keys):
    with StandIn() as server:
        _, reply = ask(model=f"{prefix}m", base_url=server.root if prefix in NATIVE else server.url)
        assert server.requests
    assert reply.log_odds
    assert not server.saw(KEY)


def test_a_roles_provider_keeps_its_own_address_and_key(provider_keys, monkeypatch):
    with StandIn() as mine, StandIn() as anthropic:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", anthropic.root)
        summary, _ = label(mine, 1, model="m", adjudicator_model="anthropic:x", api_key="of-mine")
    assert summary.complete
    assert (mine.saw("of-mine"), mine.saw(KEY)) == (True, False)
    assert (anthropic.saw("of-mine"), anthropic.saw(f"{KEY}-ANTHROPIC")) == (False, True)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (
            {"model": "m", "base_url": SERVER, "adjudicator_model": "openai:x"},
            [("models.example", None), ("api.openai.com", "OPENAI_API_KEY")],
        ),
        (
            {"model": "openai:m", "base_url": SERVER, "adjudicator_model": "openai:x"},
            [("models.example", None)] * 2,
        ),
        ({"base_url": SERVER, "detector_model": "openai:x"}, [("models.example", None)]),
        (
            {"model": "qwen3:4b", "base_url": SERVER, "extractor_model": "x", "api_key": KEY},
            [("models.example", "DIPLOLENS_API_KEY")] * 2,
        ),
        (
            {"model": "anthropic:m", "adjudicator_model": f"x@{SERVER}", "api_key": KEY},
            [("api.anthropic.com", "ANTHROPIC_API_KEY"), ("models.example", "DIPLOLENS_API_KEY")],
        ),
        ({"model": "openai:m", "api_key": KEY}, [("api.openai.com", "DIPLOLENS_API_KEY")]),
        (
            {"model": "a/b", "base_url": "https://openrouter.ai/api/v1"},
            [("openrouter.ai", "OPENROUTER_API_KEY")],
        ),
        ({"model": "openai:m@http://api.openai.com/v1"}, [("api.openai.com", None)]),
        ({"model": "m@https://api.openai.com@models.example/v1"}, [("models.example", None)]),
    ],
)
def test_where_models_and_keys_go(given, expected, provider_keys):
    assert routes(**given) == expected


def test_a_variable_that_moves_a_provider_off_the_machine_does_not_move_its_key(
    provider_keys, monkeypatch
):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", SERVER)
    assert routes(model="anthropic:m") == [("models.example", None)]


@given(st.lists(st.tuples(st.sampled_from(PREFIXES), st.sampled_from("abc")), max_size=4))
def test_one_key_never_goes_to_two_hosts(models):
    options = "adjudicator_model", "model", "detector_model", "extractor_model"
    names = [f"{prefix}m@https://{host}.example" for prefix, host in models]
    try:
        found = routes(api_key=KEY, **dict(zip(options, names, strict=False)))
    except DiplolensError as refusal:
        assert "DIPLOLENS_API_KEYS" in str(refusal)
    else:
        assert len({host for host, source in found if source}) == bool(models)


def test_each_host_can_have_its_own_key(monkeypatch):
    with StandIn() as first, StandIn() as second:
        monkeypatch.setenv("DIPLOLENS_API_KEYS", f'{{"{second.host}": "second-key"}}')
        both = {"model": f"a@{first.url}", "detector_model": f"b@{second.url}", "api_key": KEY}
        ask(**both)
        ask(role="detector_model", **both)
    assert [(s.saw(KEY), s.saw("second-key")) for s in (first, second)] == [
        (True, False),
        (False, True),
    ]


def test_compared_systems_on_two_hosts_do_not_share_a_key(monkeypatch):
    monkeypatch.setenv("DIPLOLENS_API_KEY", KEY)
    gold = write_jsonl("gold.jsonl", [post | {"narratives": []} for post in numbered(2)])
    with StandIn() as first, StandIn() as second:
        systems = {server.host: Settings(model=f"m@{server.url}") for server in (first, second)}
        with pytest.raises(DiplolensError, match="DIPLOLENS_API_KEYS"):
            diplolens.compare(gold, systems)
    assert not first.requests + second.requests


def test_models_that_are_tried_in_turn_on_a_run_do_not_share_a_key():
    posts = write_jsonl("posts.jsonl", numbered(1))
    run = diplolens.label(posts, settings=Settings(effort="fast")).run
    with Run.open(run) as stored:
        trace = next(stored.traces())
    with StandIn() as first, StandIn() as second, Lab.open(run, Settings(api_key=KEY)) as lab:
        for server in (first, second):
            lab.retell(trace, Changes(model=f"m@{server.url}"))
    assert (first.saw(KEY), second.saw(KEY), bool(second.requests)) == (True, False, True)


def test_nothing_is_sent_if_another_role_lacks_its_key():
    with StandIn() as server, pytest.raises(DiplolensError, match="ANTHROPIC_API_KEY"):
        ask(model="m", base_url=server.url, adjudicator_model="anthropic:x", api_key=KEY)
    assert not server.requests


@pytest.mark.parametrize("prefix", NATIVE)
def test_a_redirect_to_another_host_is_not_followed(prefix):
    with StandIn() as other:
        moved = lambda r: Response("", 307, {"Location": other.root + r.path})  # noqa: E731
        with StandIn(fault=moved) as server, pytest.raises(DiplolensError, match=other.root):
            ask(model=f"{prefix}m@{server.root}", api_key=KEY)
    assert not other.requests


def test_a_redirect_within_a_host_is_followed():
    def moved(request):
        return "old" in request.path and Response("", 308, {"Location": "/v1/chat/completions"})

    with StandIn(fault=moved) as server:
        assert ask(model=f"m@{server.root}/old/v1")[1].log_odds


def test_a_proxy_in_the_environment_gets_nothing_meant_for_this_machine(monkeypatch):
    with StandIn() as server, StandIn() as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        monkeypatch.setenv("no_proxy", "")
        monkeypatch.setenv("NO_PROXY", "")
        assert ask(model=f"m@{server.url}")[1].log_odds
    assert not proxy.requests


@pytest.mark.parametrize("status", [401, 404])
def test_a_wrong_key_or_model_stops_at_once_and_the_key_is_nowhere(status):
    with (
        StandIn(fault=lambda r: error(status, f"Bad: {r.headers['authorization']}")) as server,
        pytest.raises(DiplolensError) as raised,
    ):
        label(server, api_key=KEY)
    assert len(server.requests) == 1
    assert all(part in str(raised.value) for part in (str(status), server.url, "openai:m"))
    assert KEY not in "".join(traceback.format_exception(raised.value))
    assert raised.value.__context__ is None


def test_a_key_that_a_server_echoes_is_in_no_file():
    def echo(request):
        key = request.headers["authorization"]
        return (
            error(400, key) if is_post(request, 0) else request.is_post and completion(request, key)
        )

    with StandIn(fault=echo) as server:
        _, rows = label(server, 2, api_key=KEY)
    assert "[hidden]" in rows[0]["error"]
    assert not [p for p in Path().rglob("*") if p.is_file() and KEY.encode() in p.read_bytes()]


@pytest.mark.parametrize("key", [KEY, "keyboard"])
def test_a_label_that_looks_like_a_key_is_not_hidden(key):
    labels = "skepticism_of_science, keyboard_warriors"
    with (
        StandIn(fault=lambda r: not r.questions and completion(r, labels)) as server,
        prepared(model=f"m@{server.url}", api_key=key) as backend,
    ):
        assert backend.write(Chat((f"Which of {labels}?",), 40)).text == labels


@pytest.mark.parametrize(
    "content",
    [
        f'model = "m"\nbase_url = "{SERVER}"',
        f'adjudicator_model = "m@{SERVER}"',
        'detector_model = "m@http://localhost@models.example/v1"',
        'model = "openai:gpt-4o"',
        'extractor_model = "groq:m"',
        'model = "ollama:gpt-oss:120b-cloud"',
    ],
)
def test_a_file_that_was_not_chosen_cannot_name_a_model_off_the_machine(content, provider_keys):
    Path("diplolens.toml").write_text(content)
    (name,) = addresses.remote_names(Settings())
    with pytest.raises(DiplolensError, match=r"diplolens\.toml.*--config"):
        check_chosen(name, Settings())
    check_chosen(name, Settings(config="diplolens.toml"))


@pytest.mark.parametrize("content", [f'base_url = "{SERVER}"', 'api_key = "someone-elses"'])
def test_nor_can_it_move_the_users_model_to_another_host_or_account(content):
    Path("diplolens.toml").write_text(content)
    with pytest.raises(DiplolensError, match="--config"):
        check_chosen("openai:m", Settings(model="openai:m"))


def test_a_run_in_a_downloaded_folder_sends_nothing_until_its_file_is_chosen(monkeypatch):
    monkeypatch.setattr(addresses, "_LOOPBACK", ())
    monkeypatch.setenv("DIPLOLENS_API_KEY", KEY)
    with StandIn() as server:
        Path("diplolens.toml").write_text(f'model = "m"\nbase_url = "{server.url}"')
        with pytest.raises(DiplolensError, match=server.url):
            diplolens.explain("An invented post.")
        assert not server.requests
        monkeypatch.setenv("DIPLOLENS_CONFIG", "diplolens.toml")
        assert ask()[1].log_odds
    assert server.saw(KEY)


def test_that_file_may_name_a_server_here_which_is_announced_and_gets_no_key(monkeypatch, caplog):
    monkeypatch.setenv("DIPLOLENS_API_KEY", KEY)
    with StandIn() as server, caplog.at_level(logging.INFO, "diplolens"):
        Path("diplolens.toml").write_text(f'model = "q:4b"\nbase_url = "{server.url}"')
        assert ask()[1].log_odds
    assert not server.saw(KEY)
    assert server.url in caplog.text
    assert "diplolens.toml" in caplog.text


def test_that_file_cannot_switch_on_langsmith_or_ray_nor_choose_itself(caplog):
    Path("diplolens.toml").write_text('langsmith = true\nray = "auto"\neffort = "fast"')
    settings = Settings()
    assert (settings.langsmith, settings.ray, settings.effort) == (False, None, "fast")
    assert "sets ray" in caplog.text
    assert Settings(config="diplolens.toml").langsmith
    Path("diplolens.toml").write_text('config = "diplolens.toml"')
    with pytest.raises(DiplolensError, match="cannot set config"):
        Settings()


def test_a_chosen_file_must_exist():
    with pytest.raises(DiplolensError, match=r"mine\.toml"):
        Settings(config="mine.toml")


def test_remote_calls_leave_no_thread_or_descriptor_behind():
    def held():
        for thread in threading.enumerate():
            if "process_request" in thread.name:  # The stand-in's, which ends with its connection.
                thread.join(5)
        return set(threading.enumerate()), psutil.Process().num_fds()

    with StandIn() as server:
        settings = Settings(model="m", base_url=server.url, effort="thorough")
        diplolens.explain("An invented post.", actor="China", settings=settings)
        threads, descriptors = held()
        for _ in range(3):
            diplolens.explain("An invented post.", actor="China", settings=settings)
        assert held()[0] <= threads
        assert held()[1] <= descriptors


def test_a_closed_backend_sends_nothing():
    with StandIn() as server:
        backend, _ = ask(model=f"m@{server.url}")
        with pytest.raises(DiplolensError, match="stopped"):
            backend.ask(BRIEF, [QUERY])
    assert len(server.posts) == 1
