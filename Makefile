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

# All shipped models, from data/raw. To rebuild some: make ready-made MODELS="toxicity-fast"
MODELS ?= toxicity toxicity-fast danmaku
ready-made: .venv/installed
	cd recipes && python many_videos.py
	cd recipes && dvc repro $(patsubst %,decide@%-first,$(sort $(MODELS:-fast=)))
	cd recipes && dvc repro $(addprefix evaluate@,$(MODELS)) && python package.py $(MODELS)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
