SHELL := bash
.SHELLFLAGS := -o pipefail -c

PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin
# The release that the published figures were measured with.
TORCH ?= torch==2.13.0

# Tests start many processes, which would each compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test test-slow lint types

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet "$(TORCH)" --editable ".[local,dask,otel,dev]"
	touch $@

demo: install
	$(BIN)/ragtrial demo

test: install
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal -m "not slow"

# Downloads the local models, and needs Chromium.
test-slow: install
	$(BIN)/pytest -q --numprocesses 2 --dist worksteal -m slow

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# Run from here, mypy would check ragtrial/ alone and report success. So it gets a copy laid out as installed,
# and sed turns the copy's paths back into those of the real files.
types: install
	rm -rf build/types && mkdir -p build/types
	cp -Rp ragtrial build/types/
	cp -Rp corpora evaluate prompts synth build/types/ragtrial/
	cd build/types && $(BIN)/mypy --config-file ../../pyproject.toml --cache-dir ../../.mypy_cache -p ragtrial \
		| sed -E 's#^ragtrial/(corpora|evaluate|prompts|synth)/#\1/#'
