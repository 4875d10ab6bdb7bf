# Each target sets up what it needs in .venv. The first one compiles llama.cpp, which takes minutes.
PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
export CMAKE_ARGS ?= -DLLAVA_BUILD=OFF

.PHONY: demo test lint

# The first result needs one small model. The second also needs the encoder for close calls.
demo: .venv/.base
	@mkdir -p build/demo
	$(BIN)/diplolens label examples/posts.csv --run build/demo/fast.run --effort fast
	$(BIN)/diplolens report build/demo/fast.run
	$(BIN)/diplolens label examples/posts.csv -o build/demo/labels.csv
	$(BIN)/diplolens report build/demo/labels.run
	@echo "Open file://$(CURDIR)/build/demo/labels.html in a browser."

test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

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
