"""Help, verify and a first run, against importing the libraries that svtool stands on."""

import sys
import tempfile
from argparse import Namespace
from pathlib import Path

import soundfile

from benchmarks.conditions import trained_system
from benchmarks.timing import fresh, median_seconds, print_table, svtool

IMPORTS = "import numpy, scipy.linalg, h5py, numba"
CLIP_SECONDS = 10
RATE = 16000


def write_clips(speech: Path, clips: list[Path]) -> None:
    """Fills each file with the start of another recording that is long enough."""
    wavs = sorted((speech / "eval").rglob("*.wav"))
    long_wavs = (wav for wav in wavs if soundfile.info(wav).duration > CLIP_SECONDS)
    for clip in clips:
        samples, rate = soundfile.read(next(long_wavs), frames=CLIP_SECONDS * RATE)
        soundfile.write(clip, samples, rate)


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the time of short commands, with numba's cache full and with it empty."""
    work = fresh(arguments.work / "start-up")
    system = trained_system(arguments)
    clips = [work / "a.wav", work / "b.wav"]
    write_clips(speech, clips)
    verify = ["verify", system, *clips]

    times = {
        IMPORTS: median_seconds([sys.executable, "-c", IMPORTS]),
        "svtool --help": median_seconds(["svtool", "--help"]),
        f"verify, two files of {CLIP_SECONDS} s": median_seconds(["svtool", *verify]),
    }
    with tempfile.TemporaryDirectory() as cache:
        times["the same, with nothing compiled"] = svtool(*verify, NUMBA_CACHE_DIR=cache).seconds
    with tempfile.TemporaryDirectory() as cache:
        first_demo = svtool("recipe", "demo", fresh(work / "demo"), NUMBA_CACHE_DIR=cache)
        second_demo = svtool("recipe", "demo", fresh(work / "demo"), NUMBA_CACHE_DIR=cache)
    times["recipe demo"] = second_demo.seconds
    times["its wait, with nothing compiled"] = first_demo.seconds - second_demo.seconds

    rows = [[name, seconds, seconds / times[IMPORTS]] for name, seconds in times.items()]
    print_table(["start-up", "seconds", "times the import"], rows)
