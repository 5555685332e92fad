PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo play test test-all test-bounds lint bench

demo: .venv/.has-test
	$(BIN)/tdlab compare treasure

play: .venv/.has-play
	$(BIN)/tdlab play $(ARGS)

# -rs gives the reason for each skipped test, such as a missing browser.
# --quick leaves out the tests that are marked slow.
test: .venv/.has-test
	$(BIN)/pytest -q -rs -n auto --dist worksteal --quick

test-all: .venv/.has-test
	$(BIN)/pytest -q -rs -n auto --dist worksteal

# Compiled code checks no index. Here it does, and is compiled afresh for it.
test-bounds: .venv/.has-test
	cache=$$(mktemp -d) && trap 'rm -rf "$$cache"' EXIT && \
	NUMBA_BOUNDSCHECK=1 TDLAB_CACHE=$$cache $(BIN)/pytest -q -n auto --dist worksteal \
		tests/kernel tests/agents tests/dp tests/envs tests/games/test_turns.py \
		tests/experiments/test_compare.py tests/properties/test_agent_files.py

lint: .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.has-bench
	$(BIN)/python -m benchmarks $(ONLY)

# One stamp per extra, so that each is installed once, and again when pyproject.toml changes.
.venv/.has-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[$*]"
	touch $@
