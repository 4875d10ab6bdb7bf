"""A dear run says so first, and in a terminal asks."""

import io
import sys
from pathlib import Path

import pytest
import typer

from diplolens import Layout, Settings
from diplolens.cli.commands import app
from diplolens.runs.forecast import forecast
from tests.conftest import numbered, write_jsonl
from tests.remote import label
from tests.standin import StandIn

DEAR = {"input_price": 100, "output_price": 400}


class Terminal(io.StringIO):
    def isatty(self):
        return True


def run(server, *options):
    write_jsonl("posts.jsonl", numbered(2))
    prices = "--input-price", "100", "--output-price", "400"
    arguments = ["label", "posts.jsonl", "-o", "out.jsonl", "--model", f"m@{server.url}", *prices]
    app([*arguments, *options], standalone_mode=False)


@pytest.fixture
def terminal(monkeypatch):
    def attach(typed):
        monkeypatch.setattr(sys, "stdin", Terminal(typed))
        monkeypatch.setattr(sys, "stderr", shown := Terminal())
        return shown

    return attach


def test_a_no_in_a_terminal_sends_and_writes_nothing(terminal):
    shown = terminal("n\n")
    with StandIn() as server, pytest.raises(typer.Abort):
        run(server)
    assert "may cost about $" in shown.getvalue()
    assert not server.requests
    assert not list(Path().glob("out.*"))


@pytest.mark.parametrize(
    ("typed", "options"), [("y\n", ()), ("", ("--yes",)), ("", ("--max-cost", "500"))]
)
def test_a_yes_or_a_cost_limit_lets_it_go_on(typed, options, terminal):
    terminal(typed)
    with StandIn() as server:
        run(server, *options)
    assert Path("out.jsonl").exists()


def test_a_script_is_told_and_goes_on(capsys):
    with StandIn() as server:
        run(server)
    assert "may cost about $" in capsys.readouterr().err
    assert Path("out.jsonl").exists()


def test_only_the_work_that_is_left_counts_and_a_free_model_is_not_estimated():
    def dollars(**given):
        settings = Settings(effort="thorough", model=f"m@{server.url}", **given)
        return forecast([Path("posts.jsonl")], Path("out.run"), settings, Layout())

    with StandIn() as server:
        label(server, 4, **DEAR)
    assert dollars(**DEAR) == 0
    assert dollars(system="one-call", **DEAR) > 0
    write_jsonl("posts.jsonl", numbered(5))
    assert dollars(**DEAR) > 0 == dollars()
