"""An ordered map on forked processes, for work of so many short calls that threads queue for the GIL."""

import fcntl
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import IO, NoReturn, TypeVar

from svtool.compute.allocator import is_our_process
from svtool.compute.threads import blas_threads, on_one_thread, thread_count, thread_map
from svtool.errors import SvtoolError

T = TypeVar("T")
R = TypeVar("R")

LEAST_ITEMS_PER_PROCESS = 8  # fewer do not repay a fork, and would be shared unevenly
PIPE_BYTES = 1 << 20  # the most that Linux grants by default


def _work(function: Callable[[T], R], items: Sequence[T], pipe: IO[bytes]) -> NoReturn:
    """Sends each item's result, or the first error. It never returns into the parent's clean-up."""
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets it too, and ends this
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        on_one_thread()
        for item in items:
            try:
                outcome: tuple[R | None, Exception | None] = function(item), None
            except Exception as error:
                error.add_note(f"In a worker:\n{traceback.format_exc()}")
                outcome = None, error
            pickle.dump(outcome, pipe, protocol=5)
            pipe.flush()
    finally:
        os._exit(0)


def _end(worker: int) -> None:
    os.kill(worker, signal.SIGKILL)
    os.waitpid(worker, 0)


def _forked_map(function: Callable[[T], R], items: Sequence[T], count: int) -> Iterator[R]:
    """The workers take the items in turn. A full pipe keeps each from running far ahead."""
    with ExitStack() as stack:
        pipes: list[IO[bytes]] = []
        for first in range(count):
            reading, writing = os.pipe()
            pipes.append(stack.enter_context(open(reading, "rb")))
            with open(writing, "wb") as pipe:
                with suppress(OSError):
                    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, PIPE_BYTES)
                if not (worker := os.fork()):
                    for each in pipes:  # so that writing fails once the parent is gone
                        each.close()
                    _work(function, items[first::count], pipe)
            stack.callback(_end, worker)

        for position in range(len(items)):
            try:
                result, error = pickle.load(pipes[position % count])
            except (EOFError, pickle.UnpicklingError):
                raise SvtoolError(
                    "A worker process died, perhaps for lack of memory. Try a lower --jobs."
                ) from None
            if error:
                raise error
            yield result


def process_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`thread_map`, for a function whose results pickle and whose side effects are not needed.

    It forks only svtool's own program, on Linux. Another program may have threads that hold locks.
    """
    count = thread_count()
    is_worthwhile = count > 1 and len(items) > LEAST_ITEMS_PER_PROCESS * count
    if not (is_worthwhile and is_our_process() and sys.platform == "linux"):
        yield from thread_map(function, items)
        return
    yield function(items[0])  # loads the libraries and kernels once, for all the workers
    with blas_threads(1):
        yield from _forked_map(function, items[1:], count)
