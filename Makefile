VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.installed
UV_DIRECTORY := $(CURDIR)/build/uv
UV := $(or $(shell command -v uv),$(UV_DIRECTORY)/bin/uv)

# CI sets this to 0, and compiles only the modules that it imports.
export UV_COMPILE_BYTECODE ?= 1

.PHONY: run test lint format lock

run: $(READY)
	$(BIN)/ewom app

# The workers fill the cores, so the thread pools of BLAS and torch would only contend.
test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

format: $(READY)
	$(BIN)/ruff check --fix .
	$(BIN)/ruff format .

# Pins the latest releases that pyproject.toml allows, for Linux, macOS and Windows.
lock: | $(UV)
	"$(UV)" pip compile pyproject.toml --all-extras --universal --upgrade --only-binary :all: \
	  --python-version 3.14 --no-annotate --custom-compile-command "make lock" \
	  --quiet --output-file requirements.txt

# uv reads .python-version, and downloads that Python if it is not installed.
$(READY): requirements.txt pyproject.toml .python-version | $(UV)
	"$(UV)" venv --clear "$(VENV)"
	"$(UV)" pip install --python "$(VENV)" --only-binary :all: -r requirements.txt -e .
	touch $@

# Run from /, because pyenv's python3 fails where .python-version names a version it lacks.
$(UV_DIRECTORY)/bin/uv:
	cd / && python3 -m pip install --quiet --only-binary :all: --target "$(UV_DIRECTORY)" uv
