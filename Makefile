# Everything is installed into .venv and the user's cache folder. Nothing needs root.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
TEST_EXTRAS := local,graph,monitor,server,postgres,agents,anthropic,adk,langchain,vertex,bigquery,otlp,registry,msk

# The tests start many processes, and each would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick lint schemas chaos bench

demo: $(VENV)/.demo
	@$(BIN)/remand demo

# Three processes suit even two cores: the tests spend much of their time waiting on servers.
test: $(VENV)/.test
	$(BIN)/pytest --numprocesses 3 --dist loadfile $(ARGS)

quick: $(VENV)/.test
	$(BIN)/pytest --quick $(ARGS)

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

schemas: $(VENV)/.test
	$(BIN)/python -m remand.lab.publish_schemas

chaos: $(VENV)/.test
	$(BIN)/python -m benchmarks.chaos $(ARGS)

bench: $(VENV)/.test
	$(BIN)/python -m benchmarks $(ARGS)

$(VENV)/.created:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Remand needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet 'pip>=25.1'
	@touch $@

$(VENV)/.demo: $(VENV)/.created pyproject.toml constraints.txt
	@echo "Installing Remand into $(VENV). This takes a few minutes, once."
	$(INSTALL) --editable '.[local,graph,server]'
	@touch $@

# camel-tools comes without its dependencies, torch among them: the parts we use need none of it.
$(VENV)/.test: $(VENV)/.created pyproject.toml constraints.txt
	$(INSTALL) --editable '.[$(TEST_EXTRAS)]' --group dev
	$(INSTALL) --no-deps camel-tools
	@touch $@
