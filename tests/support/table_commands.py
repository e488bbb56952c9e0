"""Runs the command in this process, and makes small workspaces."""

from pathlib import Path

import yaml
from typer.testing import CliRunner

from tonegate.cli import app
from tonegate.pipeline.settings.task import load_params


def tonegate(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def one_task(sources, labels=("toxic", "threat"), **settings):
    """Writes params.yaml in the current folder; returns the arguments of a stage."""
    task = {"labels": list(labels), "sources": sources, "network": "cogate_lstm", **settings}
    write("params.yaml", yaml.safe_dump({"tasks": {"mine": task}}, sort_keys=False))
    params = load_params()
    return params.task("mine"), params
