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

# Parameters of mallopt(3), from <malloc.h>.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_MMAP_MAX = -4
M_ARENA_MAX = -8

DEFAULT_MMAP_MAX = 65536
NEVER_TRIM = 2**31 - 1
REUSED_BLOCK_BYTES = 31 << 20  # just under the 32 MiB to which glibc will raise its threshold


def usable_bytes() -> int:
    """The machine's memory, or the limit of this process or its container if that is lower."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)  # negative if there is no limit
    limits = [physical, address_space]
    if CGROUP_LIMIT.exists():
        container = CGROUP_LIMIT.read_text().strip()
        if container.isdigit():
            limits.append(int(container))
    return min(limit for limit in limits if limit > 0)


def require_memory(needed: float, what: str, way_out: str) -> None:
    """Refuses work that could not fit in memory.

    Args:
        needed: Bytes.
        what: The subject of the error's sentence, such as "This MFA".
        way_out: A sentence that tells the user what to change.
    """
    usable = usable_bytes()
    if needed > usable:
        raise SvtoolError(
            f"{what} needs about {needed / 2**30:,.1f} GiB of memory, and there are "
            f"{usable / 2**30:,.1f}. {way_out}"
        )


def keep_freed_memory() -> None:
    """Makes malloc reuse blocks of a few megabytes, whose page faults would cost more than their use.

    Once glibc has freed a mapped block, it serves smaller ones from its heap and keeps twice that
    size of free heap (mallopt(3), M_MMAP_THRESHOLD). The block itself is never touched.
    """
    np.empty(REUSED_BLOCK_BYTES, np.uint8)


@contextmanager
def reusing_all_memory() -> Iterator[None]:
    """A context in which glibc keeps freed blocks of any size for reuse.

    EM would otherwise spend a fifth of its time on page faults. Afterwards, malloc is as
    `keep_freed_memory` leaves it.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_ARENA_MAX, 1)  # a thread's own arena cannot hold a large block
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, NEVER_TRIM)
    try:
        yield
    finally:
        libc.mallopt(M_MMAP_MAX, DEFAULT_MMAP_MAX)
        libc.mallopt(M_MMAP_THRESHOLD, REUSED_BLOCK_BYTES)
        libc.mallopt(M_TRIM_THRESHOLD, 2 * REUSED_BLOCK_BYTES)
        libc.malloc_trim(0)
