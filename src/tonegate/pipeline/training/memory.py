"""Tells glibc's allocator how training uses memory. Other systems are left as they are.

Each step allocates and frees tensors of new sizes. By default glibc hands the large ones back to
the system, and a third of a transformer's training time then goes on page faults.
"""

import ctypes
import platform

_LIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
# From malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4


def keep_freed_memory() -> None:
    if _LIBC:
        _LIBC.mallopt(_M_MMAP_MAX, 0)
        _LIBC.mallopt(_M_TRIM_THRESHOLD, -1)


def release_freed_memory() -> None:
    """Small blocks that live on, such as cached kernels, leave gaps that no later tensor fits."""
    if _LIBC:
        _LIBC.malloc_trim(0)
