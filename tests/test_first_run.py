"""The default LLM is fetched only for a question. A small model stands in its place."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import diplolens
from diplolens import DiplolensError, Settings
from diplolens.agents.examiner import brief
from diplolens.backends.base import TRIAL
from diplolens.backends.llamacpp import convert, gguf_files
from diplolens.backends.llamacpp.backend import identity_of
from diplolens.backends.llamacpp.gguf_files import Conversion, HubModel
from diplolens.backends.opening import open_backend
from diplolens.screener.fitted import Fitted
from diplolens.settings import DEFAULT_MODEL
from tests.conftest import EXAMPLES, SMALL_MODEL, write_jsonl
from tests.scripted import CODEBOOK

BRIEF, CACHE = brief(CODEBOOK), Path(".cache")


@pytest.fixture
def conversions(small_model, monkeypatch):
    """The conversions that were made of the small model, which is now a known one."""
    made = []

    def copy(model, files, target, progress):
        made.append(shutil.copy(small_model, target))

    known = Conversion(identity_of(small_model, None), 0.27e9)
    monkeypatch.setitem(gguf_files.KNOWN_CONVERSIONS, small_model.name, known)
    monkeypatch.setattr(convert, "convert", copy)
    return made


def opened():
    return open_backend(f"hf:{SMALL_MODEL}", Settings(), None)


def test_the_default_models_fitted_calibration_is_found_without_its_file():
    assert Fitted().calibration(open_backend(DEFAULT_MODEL, Settings(), None).identity)
    assert not CACHE.exists()


def test_a_run_that_asks_nothing_fetches_no_llm(monkeypatch):
    monkeypatch.delattr(HubModel, "fetch")
    source = write_jsonl("in.jsonl", [{"text": "Happy New Year to all our friends!"}])
    summary = diplolens.label(source, settings=Settings(actor="none"))
    assert (summary.ok, summary.asked) == (1, 0)


@pytest.mark.parametrize("model", [DEFAULT_MODEL, f"hf:{SMALL_MODEL}"])
def test_a_dry_run_fetches_no_llm(model, monkeypatch):
    monkeypatch.delattr(HubModel, "fetch")
    settings = Settings(model=model, effort="thorough", screener=False)
    estimate = diplolens.estimate(EXAMPLES, settings=settings)
    assert estimate.requests >= estimate.posts
    assert estimate.seconds > 10


def test_the_first_question_fetches_the_model_once_after_a_line(conversions, caplog):
    backend = opened()
    assert not conversions
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda _: backend.ask(BRIEF, [TRIAL]), range(2))
    assert first == second
    assert len(conversions) == 1
    (line,) = caplog.messages
    assert " MB" in line
    assert "--effort fast does without" in line


def test_a_run_whose_answers_are_all_stored_fetches_no_llm(conversions):
    source = write_jsonl("in.jsonl", [{"text": "Their lies fool nobody."}])
    settings = Settings(model=f"hf:{SMALL_MODEL}", system="one-call", actor="none")
    assert diplolens.label(source, settings=settings).usage.requests
    Path(conversions.pop()).unlink()
    again = diplolens.label(source, settings=settings.model_copy(update={"actor": "None"}))
    assert (again.worked_out, again.usage.requests, conversions) == (1, 0, [])


def test_a_file_that_is_not_the_expected_one_is_asked_nothing(conversions, small_model):
    real = gguf_files.KNOWN_CONVERSIONS[small_model.name]
    gguf_files.KNOWN_CONVERSIONS[small_model.name] = real._replace(identity="gguf:other")
    with pytest.raises(DiplolensError, match="not the file that was expected"):
        opened().ask(BRIEF, [TRIAL])
    assert opened().identity == real.identity


def test_closing_does_not_wait_for_a_download(monkeypatch):
    started, ended = threading.Event(), threading.Event()
    monkeypatch.setattr(HubModel, "fetch", lambda *_, **__: started.set() or ended.wait())
    backend = open_backend(DEFAULT_MODEL, Settings(), None)
    with ThreadPoolExecutor(1) as pool:
        asking = pool.submit(backend.ask, BRIEF, [TRIAL])
        started.wait()
        backend.close()
        error = asking.exception()
    ended.set()
    assert "Stopped" in str(error)
