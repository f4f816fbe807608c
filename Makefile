PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
RUN := $(BIN)/python -m harness run --out results/reference-jobs

.PHONY: run test test-slow lint bench reference

run: .venv/installed
	$(BIN)/python -m harness run --solvers vrf,mlp,nvsa

test: .venv/installed-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

test-slow: .venv/installed-dev
	$(BIN)/python -m pytest -m slow

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks

# scl and llm cost minutes a job, so they get one task and one seed.
reference: .venv/installed-dev
	$(RUN) --solvers vrf,mlp,nvsa,arlc,induce,prae,candidates-only,chance --seeds 5
	$(RUN) --solvers 'scl,llm[backend=local,model=HuggingFaceTB/SmolLM2-135M]' --tasks id/center
	rm -rf results/reference
	$(BIN)/python -m harness report results/reference-jobs --out results/reference --published

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev,local,cluster]"
	touch $@ .venv/installed
