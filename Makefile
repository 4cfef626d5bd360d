PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check
# An editable install has no bytecode, and a Python that may not write any would compile on every run.
PRECOMPILE := $(BIN)/python -m compileall -q core plugins rulepacks schemas

.PHONY: demo test test-lowest test-windows lint docs parsed bench bench-proxy

demo: .venv/product
	$(BIN)/wireproof drift docs/examples/bookshop/openapi.yaml docs/examples/bookshop/traffic.har --soft-fail

test: parsed
	$(BIN)/pytest --quiet --numprocesses auto --dist loadfile

# It leaves out slow tests that are about browsers, the rules' mutants, or an install of their own.
test-lowest: .venv-lowest/ready
	.venv-lowest/bin/pytest --quiet --numprocesses auto --dist loadfile --ignore tests/builtin/formats/html \
		--ignore tests/builtin/cors_cache/test_chromium.py --ignore tests/test_rules.py --ignore tests/test_packaging.py

WINDOWS_TESTS ?= tests/test_platforms.py tests/lib/base/test_storage.py tests/lib/command/test_outputs.py \
	tests/lib/run/test_scale.py tests/lib/base/test_forks.py tests/builtin/record tests/pytest_plugin \
	tests/builtin/agent/test_mcp.py

test-windows: parsed
	scripts/test_under_wine.sh --quiet $(WINDOWS_TESTS)

lint: .venv/with-test .venv/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: parsed
	$(BIN)/wireproof packs --reference docs/rules

parsed: .venv/with-test
	$(BIN)/python hatch_build.py

bench: parsed
	$(PRECOMPILE)
	$(BIN)/python tests/benchmarks/bench.py build/bench

bench-proxy: .venv/with-test
	$(BIN)/python tests/benchmarks/proxies.py build/bench

# Hermes pins its dependencies, so its tests run it in an environment of its own and skip without one.
.venv-hermes/ready: pyproject.toml
	$(PYTHON) -m venv .venv-hermes
	.venv-hermes/bin/python -m pip install --quiet --disable-pip-version-check hermes-agent==0.19.0 --editable .
	touch $@

# The test tools ask for newer versions than wireproof does, so the floors are installed over theirs.
.venv-lowest/ready: pyproject.toml
	$(PYTHON) -m venv .venv-lowest
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check --editable '.[test]' 'pytest<8.1'
	.venv-lowest/bin/python scripts/lowest_versions.py > .venv-lowest/floors.txt
	.venv-lowest/bin/python -m pip install --quiet --disable-pip-version-check --no-deps -r .venv-lowest/floors.txt sniffio
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable .
	$(PRECOMPILE)
	touch $@

.venv/with-%: pyproject.toml | $(BIN)/python
	$(INSTALL) --editable '.[$*]'
	$(PRECOMPILE)
	touch $@ .venv/product
