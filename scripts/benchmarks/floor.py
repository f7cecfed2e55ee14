"""Runs one command's stage from Python, and measures its floor.

    python -m benchmarks.floor COMMAND ARGUMENTS...

The floor is the time in library calls that do the arithmetic and I/O: matrix products, FFTs, LAPACK,
LIBSVM, decoding, resampling, hashing, HDF5, reading and writing. The stage runs on one thread while a second
samples the line that it is on, so each call is timed alone. Our compiled kernels are not floor,
except the two that wrap LAPACK and BLAS calls; nor is any other array arithmetic.
"""

import json
import linecache
import re
import sys
import threading
import time
from collections import Counter
from types import FrameType

from svtool.cli.stage_command import StageCommand

LIBRARIES = re.compile(
    r"/(h5py|soundfile\.py|soxr|sklearn|matplotlib|PIL|kaldiio|numpy/(linalg|fft)|scipy)\b"
)
CALLS = re.compile(
    r" @ |matmul|(_solve|_component_ratios|fsync|"
    r"os\.replace|\.read|\.write\w*|\.unlink|digest\.update|\.open)\("
)
SERIAL = re.compile(r"h5py|archives/|output\.py|text\.py|matplotlib")
WAITING = re.compile(r"/(threading|queue)\.py|concurrent/futures/thread\.py")
INTERVAL = 0.002


def _classify(frame: FrameType) -> str | None:
    """`parallel` or `serial` floor; `start-up`; or the line of ours on which the time goes."""
    if WAITING.search(frame.f_code.co_filename):
        return None
    stack, current = [], frame
    while current:
        stack.append(current)
        current = current.f_back
    files = [f.f_code.co_filename for f in stack]
    if any("importlib" in name or "/numba/" in name for name in files):
        return "start-up"
    ours = [i for i, name in enumerate(files) if "/svtool/" in name and "kernels.py" not in name]
    if not ours:
        return None
    line = linecache.getline(files[ours[0]], stack[ours[0]].f_lineno or 0)
    if any(map(LIBRARIES.search, files[: ours[0]])) or CALLS.search(line):
        return "serial" if any(map(SERIAL.search, files[: ours[0] + 1])) else "parallel"
    return f"{files[ours[0]].split('/svtool/')[-1]}:{stack[ours[0]].f_lineno}"


def main() -> None:
    command = StageCommand(sys.argv[1])
    arguments, options = command.call(command.make_context(sys.argv[1], sys.argv[2:]))
    seconds, done = Counter[str](), threading.Event()

    def sample() -> None:
        last = time.perf_counter()
        while not done.wait(INTERVAL):
            frames = [
                f for ident, f in sys._current_frames().items() if ident != threading.get_ident()
            ]
            elapsed, last = time.perf_counter() - last, time.perf_counter()
            for kind in (busy := list(filter(None, map(_classify, frames)))):
                seconds[kind] += elapsed / len(busy)

    sys.setswitchinterval(INTERVAL / 4)
    (sampler := threading.Thread(target=sample)).start()
    try:
        command.declared.run(arguments, options)
    finally:
        done.set()
        sampler.join()
    print(json.dumps(dict(seconds.most_common())))


if __name__ == "__main__":
    main()
