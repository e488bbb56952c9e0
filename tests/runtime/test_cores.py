import os

import pytest

from tonegate.runtime.cores import usable_cores
from tonegate.runtime.errors import TonegateError


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "50000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 1),
    ],
)
def test_a_containers_quota_limits_the_cores(files, cores, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores


def test_the_user_can_choose_the_cores(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGATE_CORES", "0")
    with pytest.raises(TonegateError, match="TONEGATE_CORES must be"):
        usable_cores(tmp_path)
    monkeypatch.setenv("TONEGATE_CORES", "5")
    assert usable_cores(tmp_path) == 5
