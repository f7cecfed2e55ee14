"""Timing whole processes."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
IMPORTS = [sys.executable, "-c", "import numpy, scipy.linalg, h5py, numba"]


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    output: str


def timed(command: Sequence[object], cwd: Path | None = None, **environment: object) -> Timing:
    env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=errors, cwd=cwd, env=env
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - started, status
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode()[-2000:]}")
        return Timing(seconds, usage.ru_maxrss * 1024, output.read().decode())


def svtool(*arguments: object, cwd: Path | None = None, **environment: object) -> Timing:
    return timed(["svtool", *arguments], cwd, **environment)


def median_seconds(command: Sequence[object], runs: int = 7) -> float:
    return sorted(timed(command).seconds for _ in range(runs))[runs // 2]


def warm(files: Iterable[Path]) -> None:
    """Reads files into the page cache, so that neither side waits for the disk."""
    for file in files:
        file.read_bytes()


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, as docs/results.md has it."""
    for row in (heading, ["---"] * len(heading), *rows):
        print(
            "| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in row) + " |",
            flush=True,
        )
    print()
