PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Modules are compiled when they are first used, and must then be kept.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint bench gpu-check

demo: $(VENV)/.installed  ## Compare the sample data and write a report
	$(BIN)/fidwitness compare sample_data/real sample_data/fake

# Two single-threaded workers are quicker than one with two threads, and quicker again if glibc
# keeps the pages that they free.
test: $(VENV)/.installed-dev node_modules
	OMP_NUM_THREADS=1 MALLOC_MMAP_THRESHOLD_=33554432 MALLOC_TRIM_THRESHOLD_=268435456 $(BIN)/python -m pytest -n 2

lint: $(VENV)/.installed-dev node_modules
	node_modules/.bin/biome ci --error-on-warnings .
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev  ## Time fidwitness beside its peers; see docs/benchmarks.md
	$(BIN)/python -m benchmarks.speed $(ARGS)

gpu-check: $(VENV)/.installed-dev  ## Check and time this machine's device; see docs/devices.md
	@$(BIN)/python -m benchmarks.gpu_check $(ARGS)

node_modules: package.json
	npm install --no-package-lock --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --editable .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --no-compile --editable '.[dev]'
	touch $@ $(VENV)/.installed
