"""Reusing memory, and refusing at the start what could not fit in it."""

import os
import resource
from pathlib import Path

import numpy as np

from svtool.errors import SvtoolError

CGROUP_LIMIT = Path("/sys/fs/cgroup/memory.max")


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
