"""Runs one command from Python, and measures its floor.

    python -m benchmarks.floor COMMAND ARGUMENTS...

The floor is the time in library calls that do the arithmetic and I/O: matrix products, FFTs, LAPACK,
LIBSVM, decoding, resampling, hashing, HDF5, reading and writing. The command runs on one thread while a
second samples the line that it is on, so each call is timed alone. Our compiled kernels are not
floor, except the two that wrap LAPACK and BLAS calls; nor is any other array arithmetic.

It prints JSON: the seconds of `parallel` and `serial` floor, of `start-up`, and of each other line.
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

# Time is floor if it is in one of these libraries, or on a line of ours with one of these calls.
FLOOR_LIBRARIES = re.compile(
    r"/(h5py|soundfile\.py|soxr|sklearn|matplotlib|PIL|kaldiio|numpy/(linalg|fft)|scipy)\b"
)
FLOOR_CALLS = re.compile(
    r" @ |matmul|(_solve_packed|_grouped_products|fsync|"
    r"os\.replace|\.read|\.write\w*|\.unlink|digest\.update|file_digest|\.open)\("
)
# Floor in these files gains nothing from more cores.
SERIAL_FILES = re.compile(r"h5py|archives/|output\.py|text\.py|matplotlib")
WAITING_FILES = re.compile(r"/(threading|queue)\.py|concurrent/futures/thread\.py")
SAMPLING_SECONDS = 0.002


def _stack(frame: FrameType | None) -> list[FrameType]:
    """A frame and its callers, innermost first."""
    frames = []
    while frame:
        frames.append(frame)
        frame = frame.f_back
    return frames


def _is_ours(file: str) -> bool:
    """Whether a file is svtool's. kernels.py only wraps calls, so its time is its caller's."""
    return "/svtool/" in file and "kernels.py" not in file


def _activity(frame: FrameType) -> str | None:
    """What a thread is doing: `parallel` or `serial` floor, `start-up`, or `FILE:LINE` of ours.

    None if it is waiting, or runs no code of ours.
    """
    if WAITING_FILES.search(frame.f_code.co_filename):
        return None
    stack = _stack(frame)
    files = [caller.f_code.co_filename for caller in stack]
    if any("importlib" in file or "/numba/" in file for file in files):
        return "start-up"
    depth = next((depth for depth, file in enumerate(files) if _is_ours(file)), None)
    if depth is None:
        return None

    our_file = files[depth]
    called_files = files[:depth]
    line_number = stack[depth].f_lineno
    in_library = any(FLOOR_LIBRARIES.search(file) for file in called_files)
    if in_library or FLOOR_CALLS.search(linecache.getline(our_file, line_number or 0)):
        is_serial = any(SERIAL_FILES.search(file) for file in [*called_files, our_file])
        return "serial" if is_serial else "parallel"
    return f"{our_file.split('/svtool/')[-1]}:{line_number}"


def _sample(seconds: Counter[str], done: threading.Event) -> None:
    """Until `done`, shares the passing time among the activities of the other threads."""
    last_sample = time.perf_counter()
    while not done.wait(SAMPLING_SECONDS):
        frames = sys._current_frames()
        del frames[threading.get_ident()]
        now = time.perf_counter()
        activities = [activity for activity in map(_activity, frames.values()) if activity]
        for activity in activities:
            seconds[activity] += (now - last_sample) / len(activities)
        last_sample = now


def main() -> None:
    """Runs the command on this process's command line, and prints where its time went."""
    command = StageCommand(sys.argv[1])
    arguments, options = command.call(command.parse(sys.argv[2:]))
    seconds = Counter[str]()
    done = threading.Event()
    sampler = threading.Thread(target=_sample, args=(seconds, done))
    sys.setswitchinterval(SAMPLING_SECONDS / 4)  # or the sampler would wait long for the GIL
    sampler.start()
    try:
        command.declared.run(arguments, options)
    finally:
        done.set()
        sampler.join()
    print(json.dumps(dict(seconds.most_common())))


if __name__ == "__main__":
    main()
