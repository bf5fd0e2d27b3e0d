PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/noisecli corrupt sample:digits --rate 0.4 --out demo/digits.npz --force
	$(BIN)/noisecli estimate-noise demo/digits.npz
	$(BIN)/noisecli train demo/digits.npz --loss gambler --eps 0.6 --truth demo/digits.truth.csv --out demo/run --force

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -q
