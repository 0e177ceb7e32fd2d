# Each target does its own set-up.
VENV := .venv
BIN := $(VENV)/bin
PYTHON ?= $(shell for python in python3 python3.15; do \
	$$python -c 'import sys; sys.exit(sys.version_info < (3, 15))' 2>/dev/null && echo $$python && break; done)
# As constraints, the lock pins whatever this platform needs and installs nothing that it doesn't.
INSTALL := $(BIN)/python -m pip install --constraint requirements.lock --editable
URL ?= http://127.0.0.1:8000
TRIALS ?= 56

.PHONY: install demo lint pytest test faults bench smoke lock

install: $(VENV)/.with-dev-tools

demo: $(VENV)/.installed
	$(BIN)/loadloom demo

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

pytest: install
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

# Side by side, the linters use what the tests leave of two cores.
test: install
	$(MAKE) --jobs 2 lint pytest

# TRIALS for each of the two stacks.
faults: install
	FAULT_TRIALS=$(TRIALS) $(BIN)/pytest --verbose tests/faults

bench: install
	$(BIN)/python -m benchmarks.speed $(if $(GAP_SET),--gap-set $(GAP_SET))

# Against a running service, with its key in LOADLOOM_API_KEY. It needs nothing installed.
smoke:
	python3 scripts/smoke.py $(URL)

# Keeps the pins that are there. Delete a line to upgrade that package.
lock: | $(BIN)/python
	$(BIN)/python scripts/lock.py

$(BIN)/python:
	$(or $(PYTHON),$(error Python 3.15 or later is needed. Install it, or name it with PYTHON=)) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	@touch $@

$(VENV)/.with-dev-tools: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ $(VENV)/.installed
