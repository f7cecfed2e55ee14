"""What the benchmarks share: timing whole processes, working folders and tables."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from svtool.corpus.data import Utterance
from svtool.corpus.writing import data_lists

CHECKOUT = Path(__file__).parents[2]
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
    """A finished process's wall-clock time, peak resident memory and standard output."""

    seconds: float
    peak_bytes: int
    output: str

    @property
    def peak_mib(self) -> int:
        """The peak memory in whole mebibytes."""
        return self.peak_bytes // 2**20


def in_sequence(timings: Sequence[Timing]) -> Timing:
    """The timing of several processes that ran one after another."""
    return Timing(
        seconds=sum(timing.seconds for timing in timings),
        peak_bytes=max(timing.peak_bytes for timing in timings),
        output="".join(timing.output for timing in timings),
    )


def timed(command: Sequence[object], cwd: Path | None = None, **variables: object) -> Timing:
    """Runs and times a command, with further environment variables. Exits if it fails."""
    words = [str(word) for word in command]
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        launcher = [sys.executable, "-IS", "-c", LAUNCHER, *words]
        process = subprocess.run(launcher, stdout=output, stderr=errors, cwd=cwd, env=environment)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            sys.exit(f"{' '.join(words)} failed:\n{errors.read().decode()[-2000:]}")
        seconds, kibibytes = errors.read().split()[-2:]  # the launcher's line
        return Timing(float(seconds), int(kibibytes) * 1024, output.read().decode())


def svtool(*arguments: object, cwd: Path | None = None, **variables: object) -> Timing:
    """Runs and times one svtool command."""
    return timed(["svtool", *arguments], cwd, **variables)


def median_seconds(command: Sequence[object], runs: int = 7) -> float:
    """The median time of several runs of a command."""
    return statistics.median_high(timed(command).seconds for _ in range(runs))


def fresh(folder: Path) -> Path:
    """Makes a folder anew, without what it held, and returns it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def write_lists(folder: Path, utterances: Iterable[Utterance]) -> Path:
    """Makes a folder, which may hold the audio too, into a data directory, and returns it."""
    for name, text in data_lists(list(utterances)).items():
        (folder / name).write_bytes(text)
    return folder


def warm(files: Iterable[Path]) -> None:
    """Reads files into the page cache and flushes it, so that no timed command waits for the disk."""
    os.sync()
    for file in files:
        file.read_bytes()


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown table, as docs/results.md has them."""
    rule = ["---"] * len(heading)
    for row in (heading, rule, *rows):
        cells = [f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row]
        print("| " + " | ".join(cells) + " |", flush=True)
    print()
