PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test quick lint docs refresh-docs install

demo: install
	$(BIN)/labelvet demo --out labelvet-demo

test: install
	$(BIN)/pytest -n 2 --dist loadfile

quick: install
	$(BIN)/pytest -n 2 --dist loadfile -m "not slow"

docs: install
	$(BIN)/mkdocs build
	@echo "Open site/index.html in a browser."

refresh-docs: install
	$(BIN)/python -m docs.tools.refresh

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml constraints.txt labelvet_base/kernels.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "labelvet needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q labelvet pipelines cluster crowd gaze labelvet_base
	touch $@
