PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: demo test test-lowest lint

demo: .venv/core.installed
	$(BIN)/evergrow demo

# One BLAS thread a worker: the workers already fill the cores.
test: .venv/dev.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q -n auto --maxprocesses 4

# The tests again, with each dependency at the lowest version that pyproject.toml allows.
LOWEST ?= .venv-lowest
test-lowest:
	$(PYTHON) -m venv $(LOWEST)
	grep -oE '"[a-z][^" ]*>=[0-9.]+"' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(LOWEST)/pins
	$(LOWEST)/bin/python -m pip install -q -c $(LOWEST)/pins -e '.[dev]'
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -q $(TESTS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/core.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/dev.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q --no-compile -e '.[dev]'
	touch $@
