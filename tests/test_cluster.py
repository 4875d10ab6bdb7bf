"""A real local Ray cluster of two workers."""

import sqlite3
import subprocess
import time
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

import diplolens
from diplolens import DiplolensError, Run, Settings
from tests.conftest import (
    COMMAND,
    NORLAND,
    cli,
    norland_posts,
    numbered,
    read_jsonl,
    write_jsonl,
)

LOCAL = "--ray", "local", "--ray-workers", "2"


def stored(path):
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as run:
        return run.execute("SELECT count(*) FROM verdicts").fetchone()[0]
    return 0


def traces(path):
    with Run.open(path) as run:
        return [[step._replace(calls=()) for step in trace.steps] for trace in run.traces()]


def test_killing_a_worker_loses_and_doubles_nothing_and_all_stays_on_this_machine():
    posts = numbered(1200)
    source = write_jsonl("posts.jsonl", posts)
    command = [*COMMAND, "label", source, "-o", "spread.jsonl", "--effort", "fast", *LOCAL]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as driver:
        while not stored("spread.run"):
            assert driver.poll() is None, driver.stderr.read()
            time.sleep(0.05)
        cluster = psutil.Process(driver.pid).children(recursive=True)
        workers, addresses, programs = [], set(), ""
        for process in cluster:
            with suppress(psutil.NoSuchProcess):
                programs += (program := " ".join(process.cmdline()[:3]))
                workers += [process] * program.startswith("ray::Worker")
                addresses |= {c.laddr.ip for c in process.net_connections("inet")}
        assert len(workers) == 2
        workers[0].kill()
        assert stored("spread.run") < len(posts)
        messages = driver.stderr.read()
    assert driver.returncode == 0, messages
    assert addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "dashboard.py" not in programs
    left = psutil.wait_procs(cluster, timeout=30)[1]
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)

    diplolens.label(source, "single.jsonl", settings=Settings(effort="fast"))
    assert read_jsonl("spread.jsonl") == read_jsonl("single.jsonl")
    assert traces("spread.run") == traces("single.run")
    assert stored("spread.run") == len(posts)
    assert diplolens.label(source, "spread.jsonl", settings=Settings(effort="fast")).worked_out == 0


def test_a_real_llm_on_each_worker_gives_the_same_run(small_model):
    Path("model.gguf").symlink_to(small_model)
    source = norland_posts()
    options = "--model", "model.gguf", "--codebook", NORLAND
    result = cli("label", source, "-o", "spread.jsonl", *options, *LOCAL)
    assert result.returncode == 0, result.stderr
    assert cli("label", source, "-o", "single.jsonl", *options, "--threads", 1).returncode == 0
    assert read_jsonl("spread.jsonl") == read_jsonl("single.jsonl")
    with Run.open("spread.run") as run:
        assert all(trace.calls for trace in run.traces())


def test_an_error_in_a_worker_reaches_the_user():
    source = write_jsonl("posts.jsonl", numbered(2))
    result = cli("label", source, "--model", "missing.gguf", *LOCAL)
    assert result.returncode == 1
    assert "Error: There is no model file at missing.gguf" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"ray": "local", "max_cost": 1}, "--max-cost"), ({"ray": "ray://127.0.0.1"}, "client mode")],
)
def test_what_a_cluster_cannot_do_is_refused(settings, cause):
    with pytest.raises(DiplolensError, match=cause):
        diplolens.label(write_jsonl("posts.jsonl", numbered(2)), settings=Settings(**settings))
