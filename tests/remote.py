"""What the tests of remote models share."""

from contextlib import closing, contextmanager

import diplolens
from diplolens import Codebook, Query, Run, Settings
from diplolens.agents.examiner import brief
from diplolens.backends.opening import open_backend
from tests.conftest import numbered, read_jsonl, write_jsonl

PRICED = {"input_price": 1, "output_price": 4}
BRIEF = brief(Codebook.load())
QUERY = Query("Norland", "Our neighbours lie.", ("Accuses someone", "Mentions fish"))


def label(server, count=3, posts=None, **settings):
    write_jsonl("posts.jsonl", posts or numbered(count))
    settings = {"effort": "thorough", "model": "openai:m", "base_url": server.url} | settings
    summary = diplolens.label("posts.jsonl", "out.jsonl", settings=Settings(**settings))
    return summary, read_jsonl("out.jsonl")


def facts():
    with Run.open("out.run") as run:
        return run.settings["models"]["extractor"]


def is_post(request, number):
    return request.text.endswith(f"({number})")


@contextmanager
def prepared(role="model", **settings):
    """A role's backend after its trial request: quicker than a run, which is calibrated first."""
    settings = Settings(**settings)
    with closing(open_backend(settings.models[role], settings, None)) as backend:
        backend.prepare(BRIEF)
        yield backend


def ask(**settings):
    """The backend, and its reply to one query."""
    with prepared(**settings) as backend:
        return backend, backend.ask(BRIEF, [QUERY])[0]
