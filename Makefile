# Each target sets up what it needs in .venv. It takes git, make and Python 3.15 or later.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
CORE := $(VENV)/core.installed
DEV := $(VENV)/dev.installed

.PHONY: verify test lint docs manual mutants

verify: $(CORE)
	$(BIN)/speedcheck verify

test: $(DEV)
	$(BIN)/pytest -n auto

lint: $(DEV)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Rewrites the pages that are generated from the code, and builds the manual in docs/_build.
docs: $(DEV)
	$(BIN)/python docs/generate.py
	$(MAKE) manual

manual: $(DEV)
	$(BIN)/sphinx-build --quiet --fail-on-warning --builder html docs docs/_build

mutants: $(DEV)
	$(BIN)/python -m pip install --quiet -e '.[mutants]'
	$(BIN)/python tools/mutants.py

$(CORE): pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15) and "Python 3.15 or later is needed: try make PYTHON=python3.15")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -e .
	touch $@

$(DEV): $(CORE)
	$(BIN)/python -m pip install --quiet -e '.[dev]'
	touch $@

-include benchmarks/bench.mk
