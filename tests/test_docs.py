"""The docs' examples run, and their links lead somewhere."""

import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import ROOT, cli, read_jsonl
from tests.servers import short_codebook

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.fixture(autouse=True)
def in_a_clone(isolated):
    Path("examples").symlink_to(ROOT / "examples")


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda p: p.name)
def test_the_commands_run(page, small_model, monkeypatch):
    monkeypatch.setenv("DIPLOLENS_MODEL", str(small_model))
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        result = cli(*arguments)
        assert (program, result.returncode) == ("diplolens", 0), f"{line}\n{result.stderr}"


def test_the_python_runs(capsys):
    (block,) = (block for page in PAGES for block in blocks(page, "python"))
    exec(block)
    assert capsys.readouterr().out.startswith("20 0 0\n")
    assert len(read_jsonl("labels.jsonl")) == 20


def test_the_example_of_plugging_in_a_model_runs(small_model, monkeypatch):
    short_codebook("book.yaml", ["name_calling", "doubt"], probes=6)
    monkeypatch.setenv("DIPLOLENS_CODEBOOK", "book.yaml")
    command = [sys.executable, ROOT / "examples" / "own_backend.py", small_model]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "probability of propaganda" in printed


def test_the_command_reference_is_current():
    reference = runpy.run_path(ROOT / "docs" / "reference.py")
    assert reference["PAGE"].read_text("utf-8") == reference["page"]()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^)#:]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings}
