import os
import subprocess
import tomllib
from pathlib import Path

import pytest

from tonegate.pipeline.operations.code_link import LINK, PACKAGE, check_code
from tonegate.pipeline.operations.new_workspace import (
    STARTER,
    create_workspace,
    set_aside_old_pipeline,
)
from tonegate.pipeline.settings.task import load_params
from tonegate.runtime.errors import TonegateError

ROOT = Path(__file__).parents[3]


def test_the_wheel_carries_what_init_copies():
    hatch = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]
    included = hatch["build"]["targets"]["wheel"]["force-include"]
    assert included == {name: f"tonegate/starter/{name}" for name in STARTER}


def test_init_makes_a_committed_workspace_that_finds_the_code(tmp_path):
    folder = tmp_path / "新 folder"
    assert create_workspace(folder) == []
    assert (folder / load_params(folder / "params.yaml").code).resolve() == PACKAGE
    assert "analytics = false" in (folder / ".dvc/config").read_text()
    assert (folder / "data/sample/jigsaw/train.csv").is_file()
    assert subprocess.check_output(["git", "status", "--short"], cwd=folder) == b""


def test_init_keeps_what_is_there(tmp_path):
    create_workspace(tmp_path)
    (tmp_path / "params.yaml").write_text("mine")
    (tmp_path / "dvc.yaml").unlink()
    assert create_workspace(tmp_path) == [Path("params.yaml")]
    assert (tmp_path / "params.yaml").read_text() == "mine"
    assert (tmp_path / "dvc.yaml").is_file()


def test_an_upgrade_sets_aside_only_the_graph_and_flows_that_differ(tmp_path):
    with pytest.raises(TonegateError, match="no workspace"):
        set_aside_old_pipeline(tmp_path)
    create_workspace(tmp_path)
    for name in ("params.yaml", "dvc.yaml", "flows/retrain.py", "flows/mine.py"):
        (tmp_path / name).write_text(f"old {name}")
    moved = set_aside_old_pipeline(tmp_path)
    assert [path.read_text() for path in moved] == ["old dvc.yaml", "old flows/retrain.py"]
    assert create_workspace(tmp_path) == [Path("params.yaml")]
    assert (tmp_path / "flows/mine.py").is_file()


def test_dvc_reads_a_workspace_that_was_made_without_git(tmp_path, monkeypatch):
    from dvc.repo import Repo

    monkeypatch.setenv("PATH", os.devnull)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    create_workspace(tmp_path / "work")
    assert not (tmp_path / "work/.git").exists()
    with Repo(str(tmp_path / "work")) as repo:
        assert "train@toxicity" in {stage.name for stage in repo.index.graph}


def test_the_link_follows_a_rebuilt_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LINK.parent.mkdir()
    LINK.symlink_to(tmp_path / "old-venv")
    check_code(LINK)
    assert LINK.resolve() == PACKAGE
    with pytest.raises(TonegateError, match=r"set code: \.tonegate/code"):
        check_code(Path("gone/tonegate"))
