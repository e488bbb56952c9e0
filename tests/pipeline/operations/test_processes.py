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

from tonegate.pipeline.operations.pipeline import Busy, exclusive_pipeline
from tonegate.pipeline.operations.recovery import recover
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
    stages = {
        "killed": {"cmd": "kill -9 $PPID"},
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


def test_a_pipeline_outlives_a_killed_stage_and_a_busy_one(project):
    with exclusive_pipeline(print) as pipeline:
        assert pipeline.stages(["c"], print) == {"make@a": [], "use@c": ["make@a"]}
        with pytest.raises(TonegateError, match="was killed"):
            pipeline.reproduce("killed", print)
        hold("a", os.getpid())
        with pytest.raises(Busy):
            pipeline.reproduce("make@a", print)
        PATH_LOCKS.unlink()
        assert [pipeline.reproduce("make@a", print) for _ in range(2)] == [True, False]


def test_a_second_run_waits_for_the_first(project):
    events = []

    def second_run():
        with exclusive_pipeline(events.append):
            events.append("second")

    with exclusive_pipeline(print):
        thread = threading.Thread(target=second_run)
        thread.start()
        wait_until(lambda: events)
        events.append("first")
    thread.join()
    assert events == ["Waiting for another run in this workspace to end.", "first", "second"]


def test_half_written_files_are_cleared_away(project):
    PATH_LOCKS.write_text('{"wri')
    Path("dvc.lock").write_text("schema: '2.0'\nstages:\n  make@a:\n    cm")
    recover(print)
    assert not PATH_LOCKS.exists()
    assert not Path("dvc.lock").exists()
    assert Path(".tonegate/dvc.lock.damaged").is_file()


def test_a_lock_is_kept_for_its_holder_but_not_for_a_later_process_with_the_same_id(project):
    hold("a", os.getpid())
    recover(print)
    assert PATH_LOCKS.exists()
    os.utime(PATH_LOCKS, (0, psutil.Process().create_time() - 60))
    recover(print)
    assert not PATH_LOCKS.exists()
