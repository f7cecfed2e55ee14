"""Having malloc reuse freed memory. It imports no numerical library, because every run loads it."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

# Parameters of mallopt(3), from <malloc.h>.
M_TRIM_THRESHOLD = -1
M_MMAP_THRESHOLD = -3
M_MMAP_MAX = -4
M_ARENA_MAX = -8

DEFAULT_MMAP_MAX = 65536
NEVER_TRIM = 2**31 - 1
REUSED_BLOCK_BYTES = 31 << 20  # just under the 32 MiB to which glibc will raise its threshold

_is_our_process = False


def claim_allocator() -> None:
    """Says that the process is svtool's own. A program that only calls svtool keeps its settings."""
    global _is_our_process
    _is_our_process = True


def is_our_process() -> bool:
    """Whether `claim_allocator` has said so."""
    return _is_our_process


@contextmanager
def reusing_all_memory() -> Iterator[None]:
    """A context in which glibc keeps freed blocks of any size, in a process of our own.

    EM would otherwise spend a fifth of its time on page faults. Afterwards, malloc is as
    `keep_freed_memory` leaves it.
    """
    if not _is_our_process or platform.libc_ver()[0] != "glibc":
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
