import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from support.servers import wait_until

from tonegate.pipeline.operations.dvc_command import Busy
from tonegate.pipeline.operations.new_workspace import allow_dvc_without_git
from tonegate.pipeline.operations.pipeline import Pipeline, exclusive_run
from tonegate.pipeline.operations.tether import tethered
from tonegate.runtime.errors import TonegateError

STUBBORN = """
import signal, subprocess, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"]).pid)
time.sleep(600)
"""
PARENT = f"""
from tonegate.pipeline.operations.tether import tethered
with tethered(["-c", {STUBBORN!r}], grace_seconds=0.1) as child:
    child.wait()
"""
PATH_LOCKS = Path(".dvc/tmp/rwlock")


def has_ended(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(tmp_path / "site"))
    PATH_LOCKS.parent.mkdir(parents=True)
    allow_dvc_without_git(tmp_path)
    stages = {
        "killed": {"cmd": "kill -9 $$"},
        "dvc_killed": {"cmd": "sleep 600 & echo $!; kill -9 $PPID; wait"},
        "raises": {"cmd": "python -c 'print(1); 1 / 0'"},
        "make": {"foreach": ["a", "b"], "do": {"cmd": "echo x > ${item}", "outs": ["${item}"]}},
        "use": {"foreach": ["c"], "do": {"cmd": "cat a", "deps": ["a"]}},
    }
    Path("dvc.yaml").write_text(json.dumps({"stages": stages}))


def hold(path, pid):
    holder = {"pid": pid, "cmd": "dvc repro"}
    PATH_LOCKS.write_text(json.dumps({"write": {str(Path(path).absolute()): holder}}))


def test_descendants_end_with_the_block():
    with tethered(["-c", STUBBORN], grace_seconds=0.1, stdout=subprocess.PIPE) as child:
        grandchild = int(child.stdout.readline())
    wait_until(lambda: has_ended(grandchild))


def test_descendants_end_when_the_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        grandchild = int(parent.stdout.readline())
        parent.kill()
    wait_until(lambda: has_ended(grandchild))


def test_a_failure_names_its_cause_and_leaves_no_process(project):
    pipeline, lines = Pipeline(print), []
    with pytest.raises(TonegateError, match=r"^ZeroDivisionError: division by zero$"):
        pipeline.reproduce("raises", print)
    for stage in ("killed", "dvc_killed"):
        with pytest.raises(TonegateError, match="was killed"):
            pipeline.reproduce(stage, lines.append)
    wait_until(lambda: has_ended(int(lines[-1])))


def test_a_busy_stage_runs_once_it_is_free(project):
    pipeline = Pipeline(print)
    assert pipeline.stages(["c"]) == {"make@a": [], "use@c": ["make@a"]}
    hold("a", os.getpid())
    with pytest.raises(Busy):
        pipeline.reproduce("make@a", print)
    with pytest.raises(Busy):
        pipeline.reproduce("use@c", print)
    PATH_LOCKS.unlink()
    assert [pipeline.reproduce("make@a", print) for _ in range(2)] == [True, False]


def test_tracked_data_is_no_stage(project):
    Path("labels.dvc").write_text("outs: [{path: labels}]")
    assert "labels.dvc" not in Pipeline(print).stages([])


def test_a_second_run_waits_for_the_first(project):
    events = []

    def second_run():
        with exclusive_run(events.append):
            events.append("second")

    with exclusive_run(print):
        thread = threading.Thread(target=second_run)
        thread.start()
        wait_until(lambda: events)
        events.append("first")
    thread.join()
    assert events == ["Waiting for another run in this workspace to end.", "first", "second"]


@pytest.mark.parametrize(
    "record", ["schema: '2.0'\nstages:\n  make@a:\n    cm", "schema: '2", "\0"]
)
def test_half_written_files_are_cleared_away(project, record):
    PATH_LOCKS.write_text('{"wri')
    Path("dvc.lock").write_text(record)
    with exclusive_run(print):
        assert "use@c" in Pipeline(print).stages([])
    assert not PATH_LOCKS.exists()
    assert not Path("dvc.lock").exists()
    assert Path(".tonegate/dvc.lock.damaged").is_file()


def test_a_fault_in_the_graph_is_named_and_costs_no_record(project):
    Path("dvc.lock").write_text("schema: '2.0'")
    Path("dvc.yaml").write_text("stages: {a: {command: echo}}")
    with pytest.raises(TonegateError, match=r"dvc\.yaml' validation failed.*command"):
        Pipeline(print)
    assert Path("dvc.lock").exists()


def test_a_lock_is_kept_for_its_holder_but_not_for_a_later_process_with_the_same_id(project):
    hold("a", os.getpid())
    with exclusive_run(print):
        assert PATH_LOCKS.exists()
    os.utime(PATH_LOCKS, (0, psutil.Process().create_time() - 60))
    with exclusive_run(print):
        assert not PATH_LOCKS.exists()
