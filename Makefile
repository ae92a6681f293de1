PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements-dev.lock

.PHONY: demo test lint format lock

demo: $(VENV)/.runtime
	test -e demo/study.toml || $(BIN)/perfluence init --example sqlite demo
	$(BIN)/perfluence run demo/study.toml --output demo/report.html

# One thread for each of pytest's workers, or they compete for the same cores.
test: lint
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist loadfile

lint: $(VENV)/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.development
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

# Needs uv. Add UPGRADE=--upgrade to move every version forward.
lock:
	uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements-dev.lock $(UPGRADE)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml requirements-dev.lock | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

$(VENV)/.development: pyproject.toml requirements-dev.lock | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ $(VENV)/.runtime
