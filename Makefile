PYTHON ?= python3
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: run test lint ready-made

run: .venv/installed
	$(BIN)/python flows/retrain.py
	$(BIN)/tonegate predict --model models/toxicity "Thanks, that fixed it." "Get lost, you clown."
	@echo "Report: $(CURDIR)/reports/toxicity/report.html"

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

ready-made: .venv/installed
	$(BIN)/python flows/retrain.py toxicity-fast danmaku-fast
	$(BIN)/python scripts/package_ready_made.py

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
