"""Timing whole processes."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
IMPORTS = [sys.executable, "-c", "import numpy, scipy.linalg, h5py, numba"]
# A process's peak memory starts from its parent's, so a tiny one starts and times each command.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print("", time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(bool(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_bytes: int
    output: str


def timed(command: Sequence[object], cwd: Path | None = None, **environment: object) -> Timing:
    env = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        launcher = [sys.executable, "-IS", "-c", LAUNCHER, *map(str, command)]
        status = subprocess.run(launcher, stdout=output, stderr=errors, cwd=cwd, env=env).returncode
        output.seek(0)
        errors.seek(0)
        if status:
            sys.exit(f"{' '.join(map(str, command))} failed:\n{errors.read().decode()[-2000:]}")
        seconds, kibibytes = errors.read().split()[-2:]
        return Timing(float(seconds), int(kibibytes) * 1024, output.read().decode())


def svtool(*arguments: object, cwd: Path | None = None, **environment: object) -> Timing:
    return timed(["svtool", *arguments], cwd, **environment)


def median_seconds(command: Sequence[object], runs: int = 7) -> float:
    return sorted(timed(command).seconds for _ in range(runs))[runs // 2]


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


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
