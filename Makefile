PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo play test lint bench

demo: .venv/.has-test
	$(BIN)/tdlab compare treasure

play: .venv/.has-play
	$(BIN)/tdlab play $(ARGS)

# -rs gives the reason for each skipped test, such as a missing browser.
test: .venv/.has-test
	$(BIN)/pytest -q -rs -n auto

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
