"""Run files that are older, that cannot be written, or that are damaged.

The released 0.1.0 and 0.2.0 wrote the files in format_1 and format_2, from invented posts.
"""

import gzip
import os
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import diplolens
from diplolens import DiplolensError, Run, Settings
from tests.conftest import numbered, read_jsonl, review, write_jsonl
from tests.scripted import Scripted

HERE = Path(__file__).parent
POSTS = HERE / "format_2" / "posts.jsonl"


def restored(version, path="old.run"):
    (dump,) = (HERE / f"format_{version}").glob("run.sql*")
    script = gzip.decompress(dump.read_bytes()) if dump.suffix == ".gz" else dump.read_bytes()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f"PRAGMA journal_mode = WAL; {script.decode()}")
    return Path(path)


def as_released(version):
    return read_jsonl(HERE / f"format_{version}" / "labels.jsonl")


def read_in_every_way(run, **options):
    with Run.open(run) as stored:
        traces = list(stored.traces())
    diplolens.export(run, "read.csv", **options)
    diplolens.diff(run, run)
    diplolens.evaluate(run, run)
    return traces


def current(path="new.run"):
    settings = Settings(effort="thorough", model=Scripted())
    diplolens.label(write_jsonl("in.jsonl", numbered(2)), run=path, settings=settings)
    review(path, 0, "doubt")
    return Path(path)


@pytest.mark.parametrize("version", [1, 2])
def test_an_older_run_opens_whole_and_is_not_changed(version):
    before = (run := restored(version)).read_bytes()
    traces = read_in_every_way(run)
    assert [trace.result for trace in traces] == as_released(version)
    assert all(trace.step("reader").signals and trace.calls for trace in traces)
    assert all(trace.step("specialist").label and trace.step("actor") for trace in traces)
    assert diplolens.write_report(run).exists()
    assert (run.read_bytes(), list(Path().glob("*.run?*"))) == (before, [])


def test_an_export_replaces_its_own_file_without_writing_to_the_run():
    run = current()
    for position in (0, 1):
        review(run, position)
        before = run.read_bytes()
        read_in_every_way(run)
        assert run.read_bytes() == before


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_run_in_a_read_only_folder_can_be_read(version, monkeypatch):
    (folder := Path("archive")).mkdir()
    run = current("archive/a.run") if version == 3 else restored(version, "archive/a.run")
    folder.chmod(0o555)
    # Permissions do not hold for root.
    access, changed = os.access, folder.stat().st_mtime_ns
    monkeypatch.setattr("os.access", lambda p, mode: Path(p).name != "archive" and access(p, mode))
    assert read_in_every_way(run)
    assert folder.stat().st_mtime_ns == changed
    with pytest.raises(DiplolensError, match="cannot be written"):
        review(run, 0)


@pytest.mark.parametrize("version", [1, 2])
def test_a_review_upgrades_an_older_run_and_loses_nothing(version):
    review(run := restored(version), 2)
    with closing(sqlite3.connect(run)) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (3,)
        assert database.execute("SELECT DISTINCT coder, kind FROM reviews").fetchall() == [
            ("reviewer", "assisted")
        ]
    with Run.open(run) as stored:
        first, _, third, *_ = stored.results()
    assert first.items() >= as_released(version)[0].items()
    assert third["review"] in ("accepted", "corrected")


def test_a_failed_command_does_not_upgrade_an_older_run():
    before = (run := restored(2)).read_bytes()
    with pytest.raises(DiplolensError, match=r"typo\.gguf"):
        diplolens.label(POSTS, run=run, settings=Settings(model="typo.gguf"))
    assert run.read_bytes() == before


def test_a_run_of_format_2_is_labelled_again_for_free_with_its_reviews():
    run, model = restored(2), Scripted()
    with closing(sqlite3.connect(run)) as database:
        database.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE freed (text); INSERT INTO freed "
            "VALUES (printf('%.90000c', 'x') || 'Vellowick'); DROP TABLE freed"
        )
    assert all(word in run.read_bytes() for word in (b"Zarnmouth", b"Vellowick"))
    shutil.copy(HERE / "format_2" / "labels.jsonl", "out.jsonl")
    cleaned = [post | {"text": post["text"].replace("&amp;", "&")} for post in read_jsonl(POSTS)]
    settings = Settings(effort="thorough", model=model)
    diplolens.label(write_jsonl("posts.jsonl", cleaned), "out.jsonl", run=run, settings=settings)
    # The shipped weights are newer than the run, so their signals may conflict on other labels.
    assert all(q.endswith("Final ruling") for query in model.queries for q in query.questions)
    first, second, *others = read_jsonl("out.jsonl")
    assert (first["techniques"], first["narratives"]) == (["name_calling"], ["RU1"])
    assert (second["leaning"], [row["review"] for row in others]) == (["CH2"], [None, None])
    assert not any(word in run.read_bytes() for word in (b"Zarnmouth", b"Vellowick"))
    with Run.open(run) as stored:
        assert stored.usage().cost == pytest.approx(0.078)


@pytest.mark.parametrize(
    ("table", "column"),
    [
        ("verdicts", "verdict"),
        ("verdicts", "trace"),
        ("rows", "cells"),
        ("settings", "json"),
        ("reviews", "yes"),
        ("calls", "prompt"),
        ("texts", "text"),
    ],
)
def test_a_changed_byte_gives_a_message_and_never_a_traceback(table, column):
    run, rng, messages = restored(2), random.Random(0), set()
    review(run, 2)
    with closing(sqlite3.connect(run, isolation_level=None)) as database:
        query = f"SELECT rowid, CAST({column} AS BLOB) FROM {table} WHERE {column} GLOB '[[{{]*'"
        rows = database.execute(query).fetchall()
        for byte in b'x"9\xff,]' * 2:
            for row, whole in rows:
                (broken := bytearray(whole))[rng.randrange(len(whole))] = byte
                update = f"UPDATE {table} SET {column} = CAST(? AS TEXT) WHERE rowid = ?"
                database.execute(update, [broken, row])
            try:
                read_in_every_way(run, overwrite=True)
            except DiplolensError as error:
                messages.add(str(error)[:24])
    assert "The run file is damaged." in messages
