# `make demo` and `make test` do all their own set-up, into .venv.
# SKIP_INSTALL=1 uses .venv as it is. PYTEST_ARGS is passed to pytest, and ARGS to `chaos` and `bench`.
# JOBS test processes run at once. They often wait for a service, so two a core is about right.

PYTHON ?= python3
JOBS ?= 4
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# Most installed files are never imported, and CI is too short to gain from compiling them.
INSTALL += $(if $(CI),--no-compile)
EXTRAS = $(shell $(BIN)/python -c "import tomllib; \
	print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['optional-dependencies'], sep=',')")

ifndef SKIP_INSTALL
CORE := .venv/installed-core
EVERYTHING := .venv/installed-everything
# Without npm, lint says that it left the console out.
CONSOLE_TOOLS := $(if $(shell command -v npm),node_modules/.installed)
endif

.PHONY: demo install test lint reference chaos bench

demo: $(CORE)
	@$(BIN)/mnemolog demo

install: $(EVERYTHING)

test: $(EVERYTHING)
	$(BIN)/python -m pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder $(PYTEST_ARGS)

lint: $(EVERYTHING) $(CONSOLE_TOOLS)
	@deploy/lint

reference: $(CORE)
	$(BIN)/python docs/reference.py

chaos: $(EVERYTHING)
	$(BIN)/python -m chaos $(ARGS)

bench: $(EVERYTHING)
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Mnemolog needs Python 3.11 or later: make PYTHON=python3.11 ...")'
	$(PYTHON) -m venv .venv

.venv/installed-core: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Mnemolog into .venv"
	@$(INSTALL) --editable .
	@touch $@

.venv/installed-everything: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing Mnemolog and every extra into .venv"
	@$(INSTALL) --editable '.[$(EXTRAS)]'
	@touch $@ .venv/installed-core

node_modules/.installed: package.json
	@echo "Installing the console's linters into node_modules"
	@npm install --no-package-lock --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
	@touch $@
