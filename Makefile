PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test gpu

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/noisecli corrupt sample:digits --rate 0.4 --out demo/digits.npz --force
	$(BIN)/noisecli audit demo/digits.npz --truth demo/digits.truth.csv --out demo/audit --force
	$(BIN)/noisecli train demo/digits.npz --loss gambler --eps 0.6 --truth demo/digits.truth.csv --out demo/run --force

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses 2 --dist worksteal

gpu: install
	$(BIN)/pytest -q -k cuda
	$(BIN)/python benchmarks/gpu.py
	$(BIN)/python benchmarks/engine.py
