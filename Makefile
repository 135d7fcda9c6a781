PYTHON ?= python3
BIN := .venv/bin
LOWEST ?= .venv-lowest
SEED ?= 0
# Python compiles what it first imports, and keeps that for the hundreds of commands that tests start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo docs test test-extras test-lowest lint bench-setup weights

demo: .venv/installed
	$(BIN)/gpsmith demo

# The two processes would fight over the cores with more threads each.
test: lint
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist worksteal

# These tests need Chromium, and install torch in an environment of their own.
test-extras: .venv-extras/installed
	.venv-extras/bin/pytest -q tests/extras

# The tests again, with each library at the lowest version that pyproject.toml allows. Those
# versions make calls that the newest pytest, click and pyparsing have deprecated.
test-lowest: $(LOWEST)/installed
	$(LOWEST)/bin/pytest -q -W ignore::DeprecationWarning $(TESTS)

# The site goes to build/site. A broken link or docstring fails it.
docs: .venv/installed
	$(BIN)/python -m pip install -q -e '.[docs]'
	$(BIN)/mkdocs build

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: .venv-bench/installed

# Remake the generator's weights. It goes on from where it was stopped.
weights: .venv/installed
	$(BIN)/python -m pip install -q -e '.[training]'
	$(BIN)/python -m training --seed $(SEED)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --no-compile -e '.[dev]'
	touch $@

.venv-extras/installed: pyproject.toml
	$(PYTHON) -m venv .venv-extras
	.venv-extras/bin/python -m pip install -q -e '.[test-extras]'
	touch $@

$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv $(LOWEST)
	grep -oE '"[][a-zA-Z0-9_-]+>=[0-9.]+' pyproject.toml | sed -E 's/"|\[.*\]//g; s/>=/==/' > $(LOWEST)/pins
	echo 'python-dateutil<3' >> $(LOWEST)/pins  # pandas 2.2 cannot use later ones' zones
	$(LOWEST)/bin/python -m pip install -q -c $(LOWEST)/pins -e '.[dev]'
	touch $@

.venv-bench/installed: pyproject.toml
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/python -m pip install -q -e '.[benchmarks]'
	touch $@
