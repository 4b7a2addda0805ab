PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test test-lowest lint lock

install: .venv/installed

demo: .venv/installed
	$(BIN)/mvcars demo

test: .venv/installed-dev
	$(BIN)/pytest -n 2

# The lowest versions that pyproject.toml allows, under the tests that do not break or restart the service.
LOWEST := .venv/lowest
QUICK := $(filter-out tests/claims/ tests/service/ tests/__pycache__/,$(wildcard tests/*/)) \
	$(patsubst %,tests/service/test_%.py,caps client downloads jobs leases several_comparisons turns uploads)
test-lowest: $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile pyproject.toml --quiet --resolution lowest-direct --python $(LOWEST) \
		--output-file $(LOWEST)/pins.txt
	$(BIN)/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/pins.txt --editable . \
		hypothesis openpyxl pillow playwright pytest
	$(LOWEST)/bin/pytest -W ignore::DeprecationWarning $(QUICK)

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/biome.py check --error-on-warnings

# Pins every dependency for all platforms, and names no index.
lock: $(BIN)/pip
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file requirements.lock

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable .
	touch $@

.venv/installed-dev: pyproject.toml requirements.lock | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@ .venv/installed
