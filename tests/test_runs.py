"""The run file: resuming, staleness, and never losing work."""

import random
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import diplolens
from diplolens import DiplolensError, Run, Settings
from diplolens.codebook.schema import BUILT_IN
from diplolens.runs.store.database import writing
from tests.conftest import COMMAND, EXAMPLES, POSTS, cli, numbered, read_jsonl, write_jsonl
from tests.scripted import Oracle, Scripted
from tests.standin import StandIn

FAST = Settings(effort="fast")


def thorough(model, posts="posts.jsonl", output="out.jsonl", **more):
    return diplolens.label(posts, output, settings=Settings(effort="thorough", model=model, **more))


def test_the_same_command_again_does_no_work():
    thorough(Scripted(), EXAMPLES)
    before, model = Path("out.jsonl").read_bytes(), Scripted(concurrency=4)
    summary = thorough(model, EXAMPLES, threads=1)
    assert (summary.worked_out, summary.ok, model.queries) == (0, len(POSTS), [])
    assert Path("out.jsonl").read_bytes() == before


def test_only_the_posts_that_failed_run_again():
    posts = numbered(20)
    write_jsonl("posts.jsonl", posts)
    odd = {post["text"] for post in posts[1::2]}
    first = thorough(Scripted(fail=lambda query: query.text in odd and "over the limit"))
    assert (first.ok, first.failed, first.complete) == (10, 10, False)
    model = Scripted()
    assert thorough(model).ok == 20
    assert set(model.texts()) == odd


def test_a_changed_text_definition_or_model_is_never_answered_from_the_past():
    write_jsonl("posts.jsonl", [{"id": "1", "text": "First text."}, {"id": "2", "text": "Stays."}])
    Path("mine.yaml").write_bytes(BUILT_IN.read_bytes())
    thorough(Scripted(), codebook="mine.yaml")
    write_jsonl("posts.jsonl", [{"id": "1", "text": "Second text."}, {"id": "2", "text": "Stays."}])
    thorough(edited := Scripted(), codebook="mine.yaml")
    Path("mine.yaml").write_text(
        BUILT_IN.read_text("utf-8").replace("Sticks a demeaning", "Puts a rude"), "utf-8"
    )
    thorough(redefined := Scripted(), codebook="mine.yaml")
    thorough(other := Scripted(name="other"), codebook="mine.yaml")
    assert set(edited.texts()) == {"Second text."}
    assert set(redefined.texts()) == set(other.texts()) == {"Second text.", "Stays."}


def test_another_effort_relabels_every_post_and_reuses_the_answers():
    thorough(Scripted(), EXAMPLES)
    model = Scripted()
    summary = diplolens.label(EXAMPLES, "out.jsonl", settings=Settings(model=model))
    assert summary.worked_out == len(POSTS)
    assert all(
        "Final ruling" in question for query in model.queries for question in query.questions
    )
    assert max(row["asked"] for row in read_jsonl("out.jsonl")) < 20


def test_rows_that_share_an_id_stay_apart_and_a_repeated_post_is_worked_out_once():
    posts = [
        {"id": "7", "text": text, "country": "China", "user_name": user}
        for text, user in (("One.", "a"), ("Two.", "a"), ("One.", "b"))
    ]
    write_jsonl("posts.jsonl", posts)
    assert thorough(Scripted()).worked_out == 2
    assert [(row["id"], row["text"], row["account"]) for row in read_jsonl("out.jsonl")] == [
        ("7", "One.", "a"),
        ("7", "Two.", "a"),
        ("7", "One.", "b"),
    ]


def test_the_order_in_which_answers_arrive_does_not_matter():
    write_jsonl("posts.jsonl", numbered(40))
    oracle, rng = (
        Oracle({post["text"]: ["doubt", "CH2", "EU3"] for post in numbered(40)[::3]}),
        random.Random(0),
    )
    thorough(Scripted(oracle), output="steady.jsonl")
    thorough(Scripted(oracle, fail=lambda _: time.sleep(rng.random() / 100), concurrency=8))
    assert Path("out.jsonl").read_bytes() == Path("steady.jsonl").read_bytes()


def test_the_run_file_has_every_signal_and_call_with_repeated_text_once():
    with StandIn() as server:
        thorough("openai:m", EXAMPLES, base_url=server.url)
    with closing(sqlite3.connect("out.run")) as database:
        counts = dict(database.execute("SELECT source, count(*) FROM signals GROUP BY 1"))
        assert counts["encoder"] == counts["n-grams"] == 14 * len(POSTS)
        assert database.execute("SELECT sum(requests) FROM calls").fetchone() == (
            len(server.requests),
        )
    assert Path("out.run").read_bytes().count(b"You review posts by diplomats") == 1
    with Run.open("out.run") as run:
        (trace,) = run.traces(POSTS[0]["id"])
    assert trace.calls[0].prompt in [
        [m["content"] for m in request.body["messages"]] for request in server.posts
    ]


def test_a_second_writer_is_refused_and_a_reader_is_not():
    diplolens.label(EXAMPLES, "out.jsonl", settings=FAST)
    with writing(Path("out.run")) as database:
        database.execute("DELETE FROM rows")
        assert (
            "Another process is writing"
            in cli("label", EXAMPLES, "-o", "out.jsonl", "--effort", "fast").stderr
        )
        assert len(cli("export", "out.run").stdout.splitlines()) == len(POSTS)


def test_a_reader_does_not_block_the_writer():
    diplolens.label(EXAMPLES, "out.jsonl", settings=FAST)
    with Run.open("out.run") as run:
        rows = run.results()
        next(rows)
        assert (
            diplolens.label(
                write_jsonl("more.jsonl", numbered(3)), "out.jsonl", settings=FAST, overwrite=True
            ).ok
            == 3
        )
        assert len(list(rows)) == len(POSTS) - 1


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TABLE mine (x)", "some other program's"),
        ("PRAGMA application_id = 0x44504C4C; PRAGMA user_version = 99", "format 99"),
        (None, "not a database"),
    ],
)
def test_a_file_that_is_not_a_run_of_ours_is_left_alone(script, cause):
    if script:
        with closing(sqlite3.connect("out.run")) as database:
            database.executescript(script)
    else:
        Path("out.run").write_text("Notes that matter to someone. " * 10)
    before = Path("out.run").read_bytes()
    with pytest.raises(DiplolensError, match=cause):
        diplolens.label(EXAMPLES, "out.jsonl", settings=FAST)
    assert Path("out.run").read_bytes() == before


def test_bad_input_leaves_the_run_as_it_was():
    diplolens.label(EXAMPLES, "out.jsonl", settings=FAST)
    Path("bad.json").write_text('[{"text": "Fine."}, {"text": ')
    with pytest.raises(DiplolensError, match="not valid JSON"):
        diplolens.label("bad.json", "out.jsonl", settings=FAST)
    with Run.open("out.run") as run:
        assert list(run.results()) == read_jsonl("out.jsonl")


def test_a_full_disk_is_a_clear_error_and_the_run_resumes():
    """A limit on a file's size makes writes fail as a full disk does."""
    write_jsonl("posts.jsonl", numbered(300))
    arguments = "label", "posts.jsonl", "-o", "out.jsonl", "--effort", "fast"
    full = cli(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (900_000, 900_000))
    )
    assert (full.returncode, "Traceback" in full.stderr, Path("out.jsonl").exists()) == (
        1,
        False,
        False,
    )
    assert "Free some disk space" in full.stderr
    assert cli(*arguments).returncode == 0
    assert [row["status"] for row in read_jsonl("out.jsonl")] == ["ok"] * 300


def test_killed_again_and_again_it_ends_like_an_undisturbed_run():
    posts, rng = numbered(100), random.Random(1)
    oracle = Oracle({post["text"]: ["doubt", "CH2", "EU3", "US5"] for post in posts[::3]})
    reached, stop_at = threading.Event(), [10**9]

    def watch(_):
        if len(server.requests) >= stop_at[0]:
            reached.set()

    with StandIn(oracle, watch, latency=0.02) as server:
        arguments = [
            "label",
            "posts.jsonl",
            "--effort",
            "thorough",
            "--model",
            "m",
            "--base-url",
            server.url,
            "--concurrency",
            "2",
        ]
        write_jsonl("posts.jsonl", posts)
        assert cli(*arguments, "-o", "steady.jsonl").returncode == 0
        server.requests.clear()
        stops = [
            signal.SIGINT,
            signal.SIGKILL,
            signal.SIGKILL,
            signal.SIGTERM,
            signal.SIGKILL,
            signal.SIGKILL,
        ]
        for number, how in enumerate(stops):
            write_jsonl("posts.jsonl", rng.sample(posts, len(posts)))
            reached.clear()
            stop_at[0] = len(server.requests) + rng.randrange(2, 20)
            with subprocess.Popen(
                [*COMMAND, *arguments, "-o", "out.jsonl"],
                stderr=subprocess.PIPE,
                text=True,
                # Tests started in a shell's background inherit an ignored Ctrl-C.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            ) as process:
                # One kill comes during start-up, and the others in the thick of the work.
                assert reached.wait(rng.uniform(0.5, 2) if number == 1 else 120) or number == 1
                time.sleep(rng.random() / 20)
                process.send_signal(how)
                said = process.communicate(timeout=60)[1]
            assert not Path("out.jsonl").exists()
            assert how == signal.SIGKILL or (
                process.returncode,
                "Traceback" in said,
                "resume" in said,
            ) == (130, False, True)
        write_jsonl("posts.jsonl", posts)
        assert cli(*arguments, "-o", "out.jsonl").returncode == 0
    assert Path("out.jsonl").read_bytes() == Path("steady.jsonl").read_bytes()
    times_asked = Counter(request.prompt for request in server.posts)
    assert times_asked.total() - len(times_asked) <= 2 * len(stops)  # Only those in flight.
