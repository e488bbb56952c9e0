"""Runs the evaluate and register stages on keyword bundles, in the current folder."""

import json
from pathlib import Path

import yaml
from support.trained import KEYWORDS, comments, leave_trained, make_params
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.loading.store import find_store
from tonegate.loading.versions import read_versions
from tonegate.pipeline.evaluation.stage import evaluate
from tonegate.pipeline.registry.stage import register
from tonegate.pipeline.registry.summary import outcome_path
from tonegate.pipeline.settings.task import load_params

WEAK = {"toxic": ["idiot", "kill"], "threat": ["kill"]}


def usual_rows():
    return [comments(240), comments(240, 1000, part="train")]


def train(number=1, keywords=KEYWORDS, rows=None, task=None, mlflow=None, **manifest):
    """Bundles with different numbers differ, and score alike."""
    params = make_params(mlflow, **{"labels": list(keywords)} | (task or {}))
    settings = params.model_dump(mode="json", exclude_defaults=True)
    Path("params.yaml").write_text(yaml.safe_dump(settings), encoding="utf-8")
    leave_trained(rows or usual_rows(), keywords, network={"name": f"try {number}"}, **manifest)
    evaluate(params.task("toxicity"), params)


def run_register():
    params = load_params()
    register(params.task("toxicity"), params)
    return json.loads(outcome_path("toxicity").read_bytes())


def release(*arguments, **options):
    train(*arguments, **options)
    return run_register()


def aliases(name="toxicity"):
    versions = read_versions(find_store(), name)
    return {alias: version.number for version in versions for alias in version.aliases}


def command(*arguments):
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False).output
