# Each target sets up what it needs in .venv. The first one compiles llama.cpp, which takes minutes.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export CMAKE_ARGS ?= -DLLAVA_BUILD=OFF

.PHONY: demo test lint

demo: .venv/.base
	$(BIN)/diplolens label examples/posts.csv

test: .venv/.dev
	$(BIN)/pytest

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[dev]"
	touch $@
