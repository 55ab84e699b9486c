PYTHON ?= python3
BIN := .venv/bin

.PHONY: install test lint demo benchmark

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps parlai==1.7.2 --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(BIN)/pip install --quiet --disable-pip-version-check --no-warn-conflicts -r requirements-dev.txt
	touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	tools/ensure_programs.sh
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4

demo: install
	$(BIN)/python tools/demo.py

benchmark: install
	$(BIN)/pip install --quiet --disable-pip-version-check --no-warn-conflicts ctranslate2 rank-bm25
	$(BIN)/python -m benchmarks --corpus "$(CORPUS)" --long "$(LONG)"
