"""Reusing memory, and refusing at the start what could not fit in it."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from svtool.compute.allocator import REUSED_BLOCK_BYTES
from svtool.errors import SvtoolError

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def _cgroup_limits() -> Iterator[int]:
    """Those of this process's control group and of the groups above it, in version 2 or 1."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            root, name = CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):
            root, name = CGROUP_ROOT / "memory", "memory.limit_in_bytes"
        else:
            continue
        # In a container the root may be the group itself, whose path from the host is not there.
        own = Path(group.lstrip("/"))
        for folder in (own, *own.parents):
            with suppress(OSError, ValueError):  # no such file, or "max"
                yield int((root / folder / name).read_text())


def usable_bytes() -> int:
    """The machine's memory, or the limit of this process, its job or its container if lower."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    address_space, _ = resource.getrlimit(resource.RLIMIT_AS)  # negative if there is no limit
    return min(limit for limit in (physical, address_space, *_cgroup_limits()) if limit > 0)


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
