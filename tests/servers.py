"""Real model servers on loopback, for the tests and the benchmarks. Each gives its address."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import yaml

from diplolens import Codebook

MODEL, HOST, CONTEXT = "small", "127.0.0.1", 4096


def short_codebook(path, labels, probes):
    """Write the built-in codebook with only these labels, its first probes, and no guidelines."""
    book = Codebook.load().model_dump(mode="json")
    for kind in ("techniques", "narratives"):
        book[kind] = [label for label in book[kind] if label["id"] in labels]
    book |= {"guidelines": "", "worked_examples": []}
    book["probes"] = [
        probe | {"labels": [label for label in probe["labels"] if label in labels]}
        for probe in book["probes"][:probes]
    ]
    Path(path).write_text(yaml.safe_dump(book))
    return Path(path)


def answers_of(run):
    """The model's own log-odds, by post and question."""
    return {
        (trace.result["id"], signal.source): signal.log_odds
        for trace in run.traces()
        for step in trace.steps
        for signal in step.signals
        if step.kind == "specialist" and signal.log_odds is not None
    }


@contextmanager
def llama_server(gguf, *, threads=1, context=CONTEXT):
    port = _free_port()
    options = {"model": gguf, "alias": MODEL, "host": HOST, "port": port, "parallel": 1}
    options |= {"threads": threads, "ctx-size": context}
    with _serving(["llama-server", "--offline", *_flags(options)], port, "/health") as url:
        yield url


@contextmanager
def python_server(gguf, *, threads=1, context=CONTEXT, logprobs=True):
    """llama-cpp-python's own."""
    port = _free_port()
    options = {"model": gguf, "host": HOST, "port": port, "logits_all": logprobs}
    options |= {"n_threads": threads, "n_threads_batch": threads, "n_ctx": context}
    command = [sys.executable, "-m", "llama_cpp.server", *_flags(options)]
    with _serving(command, port, "/v1/models") as url:
        yield url


@contextmanager
def ollama(gguf, *, threads=1, context=CONTEXT):
    """It has a home folder of its own, and its cloud features, which go online, are off."""
    port = _free_port()
    with tempfile.TemporaryDirectory() as home:
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": home,
            "OLLAMA_HOST": f"{HOST}:{port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(context),
        }
        modelfile = Path(home, "Modelfile")
        modelfile.write_text(f'FROM "{Path(gguf).resolve()}"\nPARAMETER num_thread {threads}\n')
        with _serving(["ollama", "serve"], port, "/api/version", environment) as url:
            create = ["ollama", "create", MODEL, "--file", modelfile]
            created = subprocess.run(create, env=environment, capture_output=True, text=True)
            assert created.returncode == 0, created.stderr
            yield url


def _flags(options):
    return [str(part) for name, value in options.items() for part in (f"--{name}", value)]


def _free_port():
    with socket.socket() as free:
        free.bind((HOST, 0))
        return free.getsockname()[1]


@contextmanager
def _serving(command, port, health, environment=None):
    url = f"http://{HOST}:{port}"
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            deadline = time.monotonic() + 120
            while not _answers(url + health):
                starting = process.poll() is None and time.monotonic() < deadline
                assert starting, Path(log.name).read_text(errors="replace")
                time.sleep(0.1)
            yield url
        finally:
            # Ollama stops the process that holds its model only if it is asked to end.
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            process.kill()


def _answers(url):
    with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=5):
        return True
    return False
