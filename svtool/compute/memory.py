"""Reusing memory, and refusing at the start what could not fit in it."""

import ctypes
import os
import platform
import resource
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from svtool.errors import SvtoolError

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -3, -4, -8  # from <malloc.h>


def usable_bytes() -> int:
    """The machine's memory, or the limit of this process or its container if that is lower."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    if CGROUP_LIMIT.exists() and (limit := CGROUP_LIMIT.read_text().strip()).isdigit():
        limits.append(int(limit))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, way_out: str) -> None:
    if needed > (usable := usable_bytes()):
        raise SvtoolError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{usable / 2**30:,.1f}. {way_out}"
        )


def keep_freed_memory() -> None:
    """Makes malloc reuse blocks of a few megabytes, whose page faults would cost more than their use.

    Once glibc has freed a mapped block, it serves smaller ones from its heap and keeps twice that
    size of free heap (mallopt(3), M_MMAP_THRESHOLD). The block itself is never touched.
    """
    np.empty(31 << 20, np.uint8)


@contextmanager
def reusing_all_memory() -> Iterator[None]:
    """Inside, glibc keeps freed blocks of any size. EM would spend a fifth of its time faulting them in."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    # One arena, because a thread's own cannot hold a large block.
    for setting, value in ((M_ARENA_MAX, 1), (M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, 2**31 - 1)):
        libc.mallopt(setting, value)
    try:
        yield
    finally:
        for setting, value in (
            (M_MMAP_MAX, 65536),
            (M_MMAP_THRESHOLD, 31 << 20),
            (M_TRIM_THRESHOLD, 62 << 20),
        ):
            libc.mallopt(setting, value)
        libc.malloc_trim(0)
