"""Ordered maps on threads. Results never depend on the number of threads."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from itertools import chain, islice
from typing import TypeVar

from threadpoolctl import ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# Slurm, SGE, PBS (Pro and Torque) and LSF say here how many cores a job was granted.
GRANTED_CORES = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC")

# A new thread sees the default, so a map inside a map runs in line.
_jobs: ContextVar[int] = ContextVar("jobs", default=0)


def _affinity() -> int:
    """The number of cores on which the operating system lets this process run."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def available_cores() -> int:
    """The cores that this process may use: its affinity, less what a scheduler did not grant."""
    cores = _affinity()
    for variable in GRANTED_CORES:
        granted = os.environ.get(variable, "")
        if granted.isdigit():
            cores = min(cores, int(granted))
    return max(1, cores)


@cache
def _blas_libraries(scipy_loaded: bool) -> ThreadpoolController:
    """The loaded BLAS libraries, which are slow to find.

    `scipy_loaded` is only the cache's key, so that they are found again once SciPy brings its own.
    """
    return ThreadpoolController()


def blas_threads(count: int) -> AbstractContextManager[object]:
    """A context in which every loaded BLAS uses at most `count` threads."""
    return _blas_libraries("scipy.linalg" in sys.modules).limit(limits=count, user_api="blas")


@contextmanager
def using_threads(jobs: int | None) -> Iterator[None]:
    """A context in which the maps and the BLAS calls use `jobs` threads.

    With None they use as many as the enclosing context, or else all the available cores.
    """
    jobs = jobs or _jobs.get() or available_cores()
    if jobs < _affinity():
        # SciPy brings a BLAS of its own, which would take every core if it were loaded later.
        import_module("scipy.linalg")
    token = _jobs.set(jobs)
    try:
        with blas_threads(jobs):
            yield
    finally:
        _jobs.reset(token)


def thread_count() -> int:
    """How many threads a map would use here."""
    return max(1, _jobs.get())


def on_one_thread() -> None:
    """Makes every later map run in line, in a process that is one of several workers."""
    _jobs.set(1)


def _in_order(
    pool: Executor, function: Callable[[T], R], items: Iterable[T], ahead: int
) -> Iterator[R]:
    """`map` on a pool, which is shut down afterwards. It runs `ahead` items before the caller."""
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on the threads, with BLAS held to one thread and only a few results waiting."""
    jobs = _jobs.get()
    if jobs <= 1:
        yield from map(function, items)
        return
    items = iter(items)
    first_two = list(islice(items, 2))
    with blas_threads(1):
        if len(first_two) < 2:  # a lone item runs in this thread, so that its maps use the others
            yield from map(function, first_two)
        else:
            pool = ThreadPoolExecutor(jobs)
            yield from _in_order(pool, function, chain(first_two, items), ahead=2 * jobs)


def thread_each(function: Callable[[T], object], items: Iterable[T]) -> None:
    """`thread_map` for functions that write their results in place."""
    for _ in thread_map(function, items):
        pass


def read_ahead(read: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """`map` on one other thread, one item ahead: reading overlaps the caller's arithmetic."""
    with blas_threads(1):
        yield from _in_order(ThreadPoolExecutor(1), read, items, ahead=1)


def write_behind(write: Callable[[T], object], items: Iterable[T]) -> None:
    """Writes each item on another thread while the next is computed."""
    for _ in read_ahead(write, items):
        pass
