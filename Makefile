# Each target sets up .venv by itself. `make PYTHON=/path/to/python ...` chooses its interpreter.

VENV := .venv
BIN := $(VENV)/bin
SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
# The newest first: Python 3.12 and later get a faster JAX.
PYTHON ?= $(shell for python in python3.13 python3.12 python3.11 python3; do \
	$$python -c '$(SUPPORTED)' 2>/dev/null && break; done; echo $$python)
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run test lint

run: $(VENV)/has-arclab
	$(BIN)/python -m src.run $(ARGS)

test: $(VENV)/has-dev-tools
	$(BIN)/python -m pytest --numprocesses 2 --dist worksteal $(ARGS)

lint: $(VENV)/has-dev-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	@"$(PYTHON)" -c '$(SUPPORTED)' 2>/dev/null || { \
		echo "arclab needs Python 3.11, 3.12 or 3.13; found: $$("$(PYTHON)" --version 2>&1)." >&2; \
		echo "Install one, or name it with: make PYTHON=/path/to/python" >&2; exit 1; }
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/has-arclab: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing arclab and its dependencies in $(VENV); this takes a few minutes once."
	$(INSTALL) --editable .
	@touch $@

$(VENV)/has-dev-tools: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing arclab and its test tools in $(VENV); this takes a few minutes once."
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/has-arclab
