PYTHON ?= python3
PORT ?= 8000
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# Loading the settings makes a data folder, and checks must not touch the user's own.
SCRATCH := CALLSHEET_DATA_DIR=$(VENV)/data

# Tests start many processes, each of which would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-sqlite test-postgresql bench chaos interop screenshots

demo: $(VENV)/.installed
	@CALLSHEET_DATA_DIR="$${CALLSHEET_DATA_DIR:-.demo}" exec $(BIN)/callsheet demo --port $(PORT)

test: $(VENV)/.installed-dev
	@$(MAKE) --no-print-directory -j2 lint test-sqlite test-postgresql

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(SCRATCH) $(BIN)/mypy
	$(BIN)/lint-imports

# The two run side by side, so each one's output is held back until it has ended.
test-sqlite test-postgresql: test-%: $(VENV)/.installed-dev
	@echo "Testing on $*..."
	@TEST_DATABASE=$* $(BIN)/pytest -q -p no:cacheprovider > $(VENV)/$@.log 2>&1; \
		status=$$?; echo "Tests on $*:"; cat $(VENV)/$@.log; exit $$status

bench chaos interop screenshots: $(VENV)/.installed-dev
	$(BIN)/python -m scripts.$@ $(ARGS)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Callsheet needs Python 3.11 or newer, and $(PYTHON) is %d.%d. Try: make demo PYTHON=python3.12" % sys.version_info[:2])'
	@$(PYTHON) -m venv $(VENV) || { rm -f $(BIN)/python; exit 1; }

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	@echo "Installing Callsheet into $(VENV). The first time takes about a minute."
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	@echo "Installing Callsheet and its test tools into $(VENV)."
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
