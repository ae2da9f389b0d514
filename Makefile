PYTHON ?= python3
UV := .tools/bin/uv
BIN := .venv/bin
PEERS := benchmarks/peer_environment

.PHONY: install run test chaos lint bench

install: .venv/.installed

# uv lives in a small environment of its own, so Python and make are all that a machine needs.
$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet "uv>=0.14,<0.15"

# uv fetches the Python of .python-version if the machine lacks it. ONNX Runtime has no build for 3.15 yet.
.venv/.installed: .python-version pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --inexact
	$(BIN)/python -m compileall -q grillo_tasks beat_schedule.py
	touch $@

run: install
	$(BIN)/grillo up --sample

test: install
	$(BIN)/pytest

chaos: install
	$(BIN)/python -m tests.chaos $(CHAOS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.peers/.installed: .python-version $(PEERS)/pyproject.toml $(PEERS)/uv.lock | install
	UV_PROJECT_ENVIRONMENT="$(CURDIR)/.peers" $(UV) sync --locked --project $(PEERS) --python $(BIN)/python
	touch $@

bench: install .peers/.installed
	$(BIN)/python -m benchmarks $(if $(DIARY),--diary "$(DIARY)")
