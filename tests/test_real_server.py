"""The real client against llama-cpp-python's real server."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import yaml

import diplolens
from diplolens import Run, Settings
from tests.conftest import POSTS, assert_well_formed, read_jsonl, write_jsonl
from tests.scripted import CODEBOOK


@pytest.fixture(params=[True, False], ids=["log-probabilities", "structured answers"])
def server(request, small_model):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    options = {
        "model": small_model,
        "host": "127.0.0.1",
        "port": port,
        "n_ctx": 2048,
        "n_threads": 2,
        "logits_all": request.param,
    }
    arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]
    with (
        Path("server.log").open("w") as log,
        subprocess.Popen(
            [sys.executable, "-m", "llama_cpp.server", *arguments], stdout=log, stderr=log
        ) as process,
    ):
        try:
            for _ in range(600):
                assert process.poll() is None, Path("server.log").read_text()
                with socket.socket() as client:
                    if client.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1", request.param
        finally:
            process.kill()


def test_posts_are_labelled_through_a_real_server(server):
    url, has_logprobs = server
    # Fewer labels and probes than the built-in codebook's, as this server is slow.
    kept = [technique for technique in CODEBOOK.techniques if technique.id == "name_calling"]
    probes = [
        probe.model_copy(
            update={"labels": [n for n in probe.labels if n in ("name_calling", "CH1")]}
        )
        for probe in CODEBOOK.probes[:4]
    ]
    small = CODEBOOK.model_copy(
        update={"techniques": kept, "narratives": CODEBOOK.narratives[:1], "probes": probes}
    )
    Path("small.yaml").write_text(yaml.safe_dump(small.model_dump(mode="json", warnings=False)))
    settings = Settings(
        effort="thorough", model="small", base_url=url, codebook="small.yaml", concurrency=1
    )
    summary = diplolens.label(write_jsonl("posts.jsonl", POSTS[:2]), "out.jsonl", settings=settings)
    for row in read_jsonl("out.jsonl"):
        assert_well_formed(row, small)
    with Run.open(summary.run) as run:
        assert run.settings["models"]["detector"]["answers from"] == (
            "log-probabilities" if has_logprobs else "structured answers"
        )
        answers = {s.log_odds for t in run.traces() for step in t.steps[2:] for s in step.signals}
    assert (len(answers) > 2) == has_logprobs
    assert summary.usage.output_tokens > 0
