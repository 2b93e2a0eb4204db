# Every target sets up .venv first. Another interpreter: make test PYTHON=python3.12
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --disable-pip-version-check
# What runs with this needs only the requirements, so it need not wait while installing the package compiles the core.
FROM_SOURCE := PYTHONPATH='$(CURDIR)/events:$(CURDIR)/services'
# More than the cores of a small machine, since tests often wait for a server.
WORKERS ?= 4

.PHONY: help demo native kernels classes test long lint benchmarks browsers chaos upgrade archive kubernetes schemas

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "make %-11s %s\n", $$1, $$2}' Makefile

demo: .venv/.runtime ## Stream a sample cluster through a local stack
	$(BIN)/allotter demo $(ARGS)

native: .venv/.development ## Compile the core again, if it has changed
	-$(BIN)/python -m allotter_services.native

# Otherwise each test process, and each service that it starts, would compile them at once.
kernels: .venv/.requirements
	$(FROM_SOURCE) $(BIN)/python -c 'from allotter_services.codec.engine import warm_up; warm_up()'

classes: .venv/.requirements
	$(FROM_SOURCE) $(BIN)/python -m tests.support.class_archive

test: native kernels ## Run the tests; some of them with ARGS=tests/local
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile --no-loadscope-reorder -m 'not long' $(ARGS)

long: native kernels ## Run the tests that are too long for `make test`
	$(BIN)/pytest --numprocesses $(WORKERS) --dist loadfile -m long $(ARGS)

lint: .venv/.requirements ## Check style, types and import layers
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(FROM_SOURCE) $(BIN)/lint-imports

benchmarks: native ## Measure speed and packing
	$(BIN)/python -m benchmarks $(ARGS)

# Firefox gets an older Playwright, because 1.66 sends a command that Firefox, up to 157 at least, does not have.
browsers: BROWSER_TESTS = tests/gateway/test_dashboard.py tests/gateway/long_checks.py
browsers: export ALLOTTER_TEST_AXE = .venv/axe/node_modules/axe-core/axe.min.js
browsers: native kernels ## Test the dashboard in Chromium and Firefox, with axe and a TLS proxy
	npm install --silent --no-audit --prefix .venv/axe axe-core@4.14.1
	$(BIN)/pytest $(BROWSER_TESTS) $(ARGS)
	$(INSTALL) --quiet --upgrade --target .venv/for-firefox playwright==1.62.0
	ALLOTTER_TEST_BROWSER=firefox PYTHONPATH=.venv/for-firefox $(BIN)/pytest $(BROWSER_TESTS) $(ARGS)

chaos: native kernels classes ## Inject 100 faults into a stack of three brokers
	$(BIN)/python -m tests.chaos.run --brokers 3 --faults 100 $(ARGS)

upgrade: native ## Upgrade a stack of the last release, stopped and rolling
	$(BIN)/pytest tests/upgrade/from_release.py $(ARGS)

archive: native ## Kill real archivers and restores, on a folder and on S3; needs SeaweedFS's weed on the PATH
	$(INSTALL) --quiet --upgrade --target .venv/for-s3 s3fs==2026.9.0 aiobotocore==3.11.0
	PYTHONPATH=.venv/for-s3 $(BIN)/pytest tests/archive/long_*.py $(ARGS)

kubernetes: native ## Put the Kubernetes scheduler through outages, and run its demo
	$(BIN)/pytest tests/kubernetes/outages.py tests/kubernetes/demo.py $(ARGS)

schemas: .venv/.runtime ## Write schemas/ again from the models
	$(BIN)/python -m allotter_services.schemas schemas

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "allotter needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml requirements-dev.txt | $(BIN)/pip
	$(INSTALL) --constraint requirements-dev.txt --editable '.[kubernetes]'
	@touch $@

.venv/.requirements: requirements-dev.txt | $(BIN)/pip
	$(INSTALL) --requirement requirements-dev.txt
	@touch $@

# In turn, since two installers must not write to one environment at once.
.venv/.development: .venv/.requirements pyproject.toml
	@$(MAKE) --no-print-directory .venv/.runtime
	@touch $@
