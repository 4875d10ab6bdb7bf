import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from diplolens import Marks, Run, Settings, label
from diplolens.backends.llamacpp.gguf_files import from_hub
from diplolens.runs.store.catalogue import Catalogue
from diplolens.runs.store.reviews import Code

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "posts.csv"
NORLAND = ROOT / "examples" / "norland.yaml"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "diplolens"]
_VARIABLES = {"DIPLOLENS", "LANGSMITH", "LANGCHAIN", "OPENAI", "AZURE", "OPENROUTER"}
_VARIABLES |= {"ANTHROPIC", "GOOGLE", "GEMINI", "OLLAMA"}
with EXAMPLES.open(encoding="utf-8", newline="") as file:
    POSTS = list(csv.DictReader(file))

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder and cache, and none of the user's settings or keys."""
    for name in list(os.environ):
        if name.partition("_")[0] in _VARIABLES:
            monkeypatch.delenv(name)
    monkeypatch.setenv("DIPLOLENS_CACHE", str(tmp_path / ".cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    return from_hub(SMALL_MODEL, tmp_path_factory.mktemp("cache"), progress=False)


@pytest.fixture(scope="session")
def hundred_posts(tmp_path_factory):
    """A run file, to be copied. Its ids are as long as X's."""
    posts = [post | {"id": str(1350000000000000001 + n)} for n, post in enumerate(numbered(100))]
    folder = tmp_path_factory.mktemp("hundred")
    settings = Settings(effort="fast", cache=folder / "cache")
    return label(write_jsonl(folder / "in.jsonl", posts), folder / "out.csv", settings=settings).run


def cli(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        **options,
    )


def write_jsonl(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return Path(path)


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def review(run, position, *yes):
    with Run.open(run) as stored:
        entry = Catalogue.whole(stored).entries[position]
        stored.reviews.save(entry.post, Marks(frozenset(yes)), entry.applying)


def code_sample(run, size, labels_of, coder="first", kind="blind"):
    """Code the start of the run's random order, with the labels that a function gives each row."""
    with Run.open(run) as stored:
        entries = Catalogue.whole(stored).shuffled()[:size]
        judged = frozenset(label.id for label in stored.codebook.labels)
        marks = (Marks(frozenset(labels_of(entry))) for entry in entries)
        stored.reviews.save_all(
            [
                Code(entry.post, coder, kind, own, judged.intersection(entry.applying))
                for entry, own in zip(entries, marks, strict=True)
            ]
        )


def numbered(count):
    """That many distinct posts."""
    return [
        {"id": f"p{n}", "country": post["country"], "text": f"{post['text']} ({n})"}
        for n in range(count)
        for post in [POSTS[n % len(POSTS)]]
    ]


def norland_posts():
    """The first few of that example, as a real model takes its time."""
    lines = NORLAND.with_suffix(".csv").read_bytes().splitlines(keepends=True)
    (path := Path("norland.csv")).write_bytes(b"".join(lines[:9]))
    return path


def assert_well_formed(row, codebook):
    """All that the documented output promises of a labelled row."""
    assert row["status"] == "ok", row
    own = [narrative.id for narrative in codebook.narratives_of(row["actor"])]
    assert list(row["probabilities"]) == ["propaganda", *(t.id for t in codebook.techniques), *own]
    assert all(0 <= p <= 1 for p in row["probabilities"].values())
    assert all(
        row["probabilities"][t.id] <= row["probabilities"]["propaganda"]
        for t in codebook.techniques
    )
    assert row["propaganda"] == bool(row["techniques"]) == bool(row["groups"])
    assert row["groups"] == codebook.groups_of(row["techniques"])
    assert {*row["narratives"], *row["leaning"]} <= {*own}
    assert not {*row["narratives"]} & {*row["leaning"]}
    assert [e["label"] for e in row["evidence"]] == row["techniques"] + row["narratives"] + row[
        "leaning"
    ]
    assert all(
        e["quote"] and row["text"][e["start"] : e["end"]] == e["quote"] for e in row["evidence"]
    )
