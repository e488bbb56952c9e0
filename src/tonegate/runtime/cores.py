"""How many processor cores this process may really use."""

import math
import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from .errors import TonegateError

# A container's quota and its period, in microseconds: under cgroup version 2, then version 1.
_QUOTA_FILES = (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"])


@cache
def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """A container sees all of its host's cores, but is stopped once it has used its quota."""
    if chosen := os.environ.get("TONEGATE_CORES"):
        if not chosen.isdecimal() or not int(chosen):
            raise TonegateError(f"TONEGATE_CORES must be a whole number above 0, not '{chosen}'.")
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for names in _QUOTA_FILES:
        # With no quota, a file is missing or says "max" or -1.
        with suppress(OSError, ValueError):
            quota, period = map(int, " ".join((cgroup / n).read_text() for n in names).split())
            if quota > 0:
                return min(cores or 1, math.ceil(quota / period))
    return cores or 1
