import os
import subprocess
import sys
from itertools import islice, repeat
from multiprocessing import active_children

import psutil
import pytest
from support.table_commands import tonegate, write

from tonegate import load
from tonegate.bulk import processes
from tonegate.runtime.errors import TonegateError
from tonegate.tables import grid

ENDLESS = """
from itertools import repeat
import tonegate
from tonegate.bulk.processes import judge_in_processes

for count, _ in enumerate(judge_in_processes(tonegate.load("toxicity-fast"), repeat(["hello"]))):
    if count == 20:
        print(flush=True)
"""


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(processes, "usable_cores", lambda: 2)


def test_processes_give_what_threads_give_under_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grid, "CHUNK_ROWS", 5)
    lines = (f"{n} {['you idiot', 'thanks', 'a zorblat'][n % 3]}" for n in range(200))
    command = ["predict", "--model", "toxicity-fast", "--input", write("in.txt", "\n".join(lines))]
    command += ["--policy", write("policy.yaml", "block_terms: [zorblat]")]
    in_processes = tonegate(*command).stdout
    monkeypatch.setattr(processes, "usable_cores", lambda: 1)
    assert in_processes == tonegate(*command).stdout
    assert "zorblat" in in_processes.splitlines()[-3].split(",")[-1]


@pytest.mark.parametrize(
    ("model", "chunks", "starts"),
    [("toxicity-fast", 12, False), ("toxicity-fast", 14, True), ("toxicity", 14, False)],
)
def test_only_a_small_model_on_a_long_file_starts_processes(model, chunks, starts):
    results = processes.judge_in_processes(load(model), repeat(["hello"], chunks))
    assert any([active_children() for _ in results]) == starts  # noqa: C419
    assert not active_children()


def test_a_process_that_is_killed_is_an_error():
    results = processes.judge_in_processes(load("toxicity-fast"), repeat(["hello"]))
    list(islice(results, 14))
    active_children()[0].kill()
    with pytest.raises(TonegateError, match="was stopped"):
        list(results)


def test_processes_end_with_a_parent_that_is_killed():
    environment = os.environ | {"TONEGATE_CORES": "2"}
    command = [sys.executable, "-c", ENDLESS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as parent:
        parent.stdout.readline()
        assert len(psutil.Process(parent.pid).children()) >= 2
        parent.kill()
        # Each of them holds the pipe, which ends when the last does.
        assert parent.communicate(timeout=60)[0] == b""
