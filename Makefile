# Every target installs what it needs into .venv. To choose the Python: make dev PYTHON=python3.12

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: dev test test-full test-fleet lint docs demo histories saved-store bench fuzz chaos

# Flags go in ARGS: make dev ARGS='--ui-port 9000'
dev: $(INSTALLED)
	@exec $(BIN)/threadwork dev $(ARGS)

test: $(INSTALLED)
	$(BIN)/python -m pytest -m "not full" -n 2 --dist worksteal $(ARGS)

# These spend much of their time waiting, so it takes three to keep two cores busy.
test-full: $(INSTALLED)
	$(BIN)/python -m pytest -m full -n 3 --dist worksteal $(ARGS)

# The whole suite on PostgreSQL, with two gateways and three workers in each stack.
test-fleet: $(INSTALLED)
	TEST_STORE=postgres TEST_FLEET=on $(BIN)/python -m pytest -n 2 $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(INSTALLED)
	$(BIN)/python -m tests.app.reference
	$(BIN)/python -m tests.rules.diagrams

# After a change to the newest migration.
saved-store: $(INSTALLED)
	$(BIN)/python -m tests.upgrades.save_store

demo: $(INSTALLED)
	@$(BIN)/python -m tests.demo $(ARGS)

# Saves this release's histories for the replay test. docs/how-to/upgrades.md says when.
# Two tests are left out because they change what the workflows know, so their histories would not replay.
histories: $(INSTALLED)
	export TEST_HISTORIES=$$(mktemp -d) && trap 'rm -r $$TEST_HISTORIES' EXIT && \
	$(BIN)/python -m pytest -n 2 -p tests.replay.collect --ignore tests/replay --ignore tests/chaos \
		--ignore tests/limits/test_histories.py --ignore tests/upgrades/test_moving.py $(ARGS) && \
	$(BIN)/python -m tests.replay.choose $$TEST_HISTORIES

bench: $(INSTALLED)
	$(BIN)/python -m bench $(ARGS)

chaos: $(INSTALLED)
	@$(BIN)/python -m tests.chaos $(ARGS)

fuzz: $(INSTALLED)
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check 'atheris>=3'
	$(BIN)/python -m tests.fuzz $(ARGS)

$(INSTALLED): pyproject.toml | $(BIN)/pip
	@echo "Installing Threadwork and its dependencies into .venv."
	@$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null || { \
		echo "Threadwork needs Python 3.11 or later, which $(PYTHON) is not; install one and name it, as in: make dev PYTHON=python3.12" >&2; \
		exit 1; }
	$(PYTHON) -m venv .venv
