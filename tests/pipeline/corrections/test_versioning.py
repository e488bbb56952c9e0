import shutil
import subprocess
from pathlib import Path

import pytest
from support.table_commands import write

from tonegate.pipeline.corrections.versioning import POINTER, require_pulled_labels, version_labels
from tonegate.pipeline.operations.dvc_cache import delete_old_outputs, purge_cache
from tonegate.pipeline.operations.dvc_command import run_dvc
from tonegate.runtime.errors import TonegateError

SHEET = Path("data/labels/mine/a.csv")
STAGE = """
stages:
  train:
    foreach: [mine]
    do:
      cmd: python -c "import shutil; shutil.copytree('input', 'output')"
      deps: [input]
      outs: [output]
"""


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    settings = "[core]\nanalytics = false\nremote = disk\n['remote \"disk\"']\nurl = ../../disk\n"
    write(tmp_path / "first/.dvc/config", settings)
    write(tmp_path / "first/.gitignore", "/data/labels/\n/.tonegate/\n/.dvc/cache\n/.dvc/tmp\n")
    monkeypatch.chdir(tmp_path / "first")
    git("init")


def git(*arguments):
    who = ["-c", "user.name=Test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", *who, *arguments], check=True, capture_output=True)


def commit():
    git("add", "--all")
    git("commit", "--message", "Save")


def test_a_clone_gets_the_corrections_and_cannot_run_without_them(monkeypatch):
    write(SHEET, "text,toxic\nx,1\n")
    version_labels()
    commit()
    run_dvc("push")
    git("clone", ".", "../clone")
    monkeypatch.chdir("../clone")
    with pytest.raises(TonegateError, match="lists 1 files of labels, and 0 are here"):
        require_pulled_labels()
    run_dvc("pull", POINTER.as_posix())
    assert SHEET.read_text() == "text,toxic\nx,1\n"
    version_labels()
    shutil.rmtree("data/labels")
    require_pulled_labels()
    version_labels()
    assert "nfiles: 0" in POINTER.read_text()


def test_forgetting_spares_the_present_corrections_but_not_earlier_ones():
    for rows in ("secret,1", "secret,0"):
        write(SHEET, rows)
        version_labels()
    said = " ".join(purge_cache(Path(), lambda path, name: "secret" in path.read_text()))
    assert "Deleted 1 files" in said and f"keeps its copy of your {SHEET}" in said
    run_dvc("push")
    pushed = [path for path in Path("../disk").glob("files/md5/*/*") if path.suffix != ".dir"]
    assert [path.read_text() for path in pushed] == ["secret,0"]


def test_old_outputs_leave_the_cache_but_for_committed_ones_and_corrections(monkeypatch):
    monkeypatch.setattr("tonegate.pipeline.operations.dvc_cache._KEPT_RUNS", 1)
    write("dvc.yaml", STAGE)
    write(SHEET, "model 1")
    version_labels()
    for number in range(4):
        write("input/model", f"model {number}")
        run_dvc("repro")
        delete_old_outputs("mine")
        if number == 0:
            commit()
    cached = [path for path in Path(".dvc/cache/files").glob("md5/*/*") if path.suffix != ".dir"]
    assert sorted(path.read_text() for path in cached) == ["model 0", "model 1", "model 3"]
    write("input/model", "model 2")
    run_dvc("repro")
    assert Path("output/model").read_text() == "model 2"
