PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check

.PHONY: install test lint pytest programs demo benchmark gpu-check

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(PIP) --no-compile -r requirements.txt
	@# pip compiles on one core, tests and all. Torch has a file for a later Python, which cannot compile.
	$(BIN)/python -m compileall -qq -j 0 -x /tests/ .venv/lib || true
	$(PIP) --no-deps parlai==1.7.2 --editable .
	touch $@

.venv/installed-dev: .venv/installed requirements-dev.txt
	$(PIP) --no-warn-conflicts -r requirements-dev.txt
	touch $@

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

programs:
	tools/ensure_programs.sh

pytest: .venv/installed-dev programs
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadscope

test:
	$(MAKE) --no-print-directory --jobs 2 lint pytest

demo: install
	$(BIN)/python tools/demo.py

# It downloads nothing, so without a .venv it takes $(PYTHON) as it is.
gpu-check:
	$(if $(wildcard .venv/installed),$(BIN)/python,$(PYTHON)) -m tools.gpu_check

benchmark: install
	$(PIP) --no-warn-conflicts ctranslate2 gguf peft
	$(BIN)/python -m benchmarks --corpus "$(CORPUS)" --long "$(LONG)"
