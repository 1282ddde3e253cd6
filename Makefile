PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo dashboard test serve lint bench bench-quick pins

demo: .venv/dev
	@$(BIN)/python -m tests.demo

dashboard: .venv/dev
	@$(BIN)/python -m tests.dashboard.demo

# More workers than cores: these tests mostly wait for a server.
test: .venv/dev
	$(BIN)/pytest --numprocesses 5 --dist worksteal

serve: .venv/runtime
	$(BIN)/ci-compare serve

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/dev
	$(BIN)/python -m benchmarks $(ONLY)

bench-quick: .venv/dev
	$(BIN)/python -m benchmarks --quick

# Run after changing the dependencies in pyproject.toml. Needs uv.
COMPILE := uv pip compile pyproject.toml --all-extras --quiet --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(COMPILE) --output-file requirements.txt
	$(COMPILE) --group dev --constraint requirements.txt --output-file requirements-dev.txt

.venv/runtime: requirements.txt requirements-dev.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("ci-compare needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv
	$(PIP) --requirement requirements.txt --constraint requirements-dev.txt hatchling editables
	$(PIP) --no-deps --no-build-isolation --editable .
	@touch $@

.venv/dev: .venv/runtime
	$(PIP) --requirement requirements-dev.txt
	@touch $@
