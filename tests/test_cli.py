import json
import subprocess
import sys
from pathlib import Path

import pytest

import diplolens
from diplolens import DiplolensError, Settings
from diplolens.cli import traces
from tests.conftest import EXAMPLES, POSTS, cli, read_jsonl, write_jsonl

HEAVY = ("llama_cpp", "onnxruntime", "langgraph", "langchain_core", "numpy", "torch")


def imported_by(*arguments):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "diplolens", *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    return {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_help_imports_no_model_library():
    assert imported_by("--help").isdisjoint(HEAVY)
    assert imported_by("label", "--help").isdisjoint(HEAVY)


def test_fast_needs_no_torch_no_llama_cpp_and_no_network(monkeypatch):
    assert cli("explain", "Warms the cache.", "--effort", "fast").returncode == 0
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert imported_by("label", EXAMPLES, "--effort", "fast").isdisjoint(
        {"torch", "transformers", "sklearn", "scipy", "llama_cpp"}
    )


def test_standard_input_to_standard_output():
    result = cli("label", "-", "--effort", "fast", input=EXAMPLES.read_text("utf-8"))
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == [
        post["id"] for post in POSTS
    ]
    assert "taking text from 'text', id from 'id', actor from 'country'" in result.stderr
    assert "20 rows: 20 labelled, 0 failed, 0 skipped." in result.stderr
    assert result.returncode == 0


def test_exit_codes_tell_partial_failure_from_error():
    write_jsonl("posts.jsonl", [{"text": "Fine."}, {"text": ""}])
    partial = cli("label", "posts.jsonl", "-o", "out.jsonl", "--effort", "fast")
    assert (partial.returncode, "line 2: its text is empty" in partial.stderr) == (3, True)
    assert [row["status"] for row in read_jsonl("out.jsonl")] == ["ok", "skipped"]
    missing = cli("label", "missing.csv", "--effort", "fast")
    assert (missing.returncode, missing.stderr) == (
        1,
        "Error: Could not read missing.csv: No such file or directory.\n",
    )
    assert not list(Path().glob("missing*"))


def test_explain_shows_each_agents_signals():
    printed = cli("explain", POSTS[0]["text"], "--actor", "China", "--effort", "fast").stdout
    assert all(
        part in printed
        for part in ("actor identifier: CH", "encoder", "CH1 extractor: not asked", "adjudicator")
    )
    as_json = json.loads(cli("explain", POSTS[0]["text"], "--effort", "fast", "--json").stdout)
    assert as_json["steps"][1]["signals"][0].keys() == {
        "label",
        "source",
        "log_odds",
        "weight",
        "probability",
    }


def test_trace_shows_a_stored_post():
    diplolens.label(EXAMPLES, run="posts.run", settings=Settings(effort="fast"))
    assert (
        json.loads(cli("trace", "posts.run", POSTS[1]["id"], "--json").stdout)["text"]
        == POSTS[1]["text"]
    )
    assert "no post with the id 99" in cli("trace", "posts.run", 99).stderr


def test_a_post_is_inert_in_the_terminal(capsys):
    text = "[red]x[/red] [/INST] :smile: \x1b]0;title\x07 \x9b2J"
    traces.console().print(
        *traces.verdict_lines({"id": "\x1b[2J", "text": text, "status": "failed", "error": text})
    )
    printed = capsys.readouterr().out
    assert "[red]x[/red] [/INST] :smile:" in printed
    assert not set("\x1b\x07\x9b") & set(printed)


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("diplolens.toml").write_text('effort = "fast"\nconcurrency = 2\nthreads = 3\n')
    monkeypatch.setenv("DIPLOLENS_CONCURRENCY", "5")
    monkeypatch.setenv("DIPLOLENS_THREADS", "6")
    monkeypatch.setenv("DIPLOLENS_MODEL", "openai:4")
    settings = Settings(threads=7)
    assert (settings.effort, settings.concurrency, settings.threads, settings.model) == (
        "fast",
        5,
        7,
        "openai:4",
    )
    assert cli("explain", "The file's effort is used.").returncode == 0


@pytest.mark.parametrize(
    ("content", "cause"), [("efort = 'fast'", "efort"), ("threads = 0", "threads"), ("x =", "TOML")]
)
def test_a_wrong_setting_is_named(content, cause):
    Path("diplolens.toml").write_text(content)
    with pytest.raises(DiplolensError, match=cause):
        Settings()
