PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test lint docs

demo: .venv/product
	$(BIN)/wireproof drift docs/examples/bookshop/openapi.yaml docs/examples/bookshop/traffic.har --soft-fail

test: .venv/with-test
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/product
	$(BIN)/wireproof packs --reference docs/rules

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	touch $@ .venv/product
