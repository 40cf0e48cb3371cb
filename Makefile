# Every target makes its own virtual environment, and installs what it needs there.
PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet

.PHONY: demo playground test lint compare test-browser test-cluster notebooks lab bench clean

demo: $(VENV)/.base
	$(BIN)/python -m tinygrad_edu

playground: $(VENV)/.base
	$(BIN)/python -m tinygrad_edu.live.site --port $(PORT)

test: $(VENV)/.dev
	$(BIN)/python -m pytest -q -n 2

lint: $(VENV)/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

compare: $(VENV)/.torch
	$(BIN)/python -m pytest -q tests/pytorch

test-browser: $(VENV)/.playwright
	$(BIN)/python -m pytest -q tests/browser

test-cluster: $(VENV)/.dask
	$(BIN)/python -m pytest -q tests/cluster

notebooks: $(VENV)/.jupyter
	$(BIN)/python -m pytest -q tests/notebooks

lab: $(VENV)/.jupyter
	$(BIN)/jupyter trust notebooks/*.ipynb  # so that the stored steppers run
	$(BIN)/jupyter lab notebooks

bench: $(VENV)/.peers $(VENV)/.playwright
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks $(ONLY)

clean:
	rm -rf $(VENV) build dist

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	$(INSTALL) --editable ".[dev]"
	touch $@

$(VENV)/.torch: $(VENV)/.dev
	$(INSTALL) torch==2.13.0
	touch $@

$(VENV)/.peers: $(VENV)/.torch
	$(INSTALL) jax micrograd autograd
	touch $@

$(VENV)/.playwright: $(VENV)/.jupyter
	$(INSTALL) playwright
	touch $@

$(VENV)/.dask: $(VENV)/.dev
	$(INSTALL) "dask[distributed]"
	touch $@

$(VENV)/.jupyter: $(VENV)/.dev
	$(INSTALL) --editable ".[notebooks]"
	touch $@
