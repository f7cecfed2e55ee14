"""Help, verify and a first run, against importing the libraries that svtool stands on."""

import tempfile
from argparse import Namespace
from pathlib import Path

import soundfile

from benchmarks.timing import IMPORTS, fresh, median_seconds, print_table, svtool


def run(speech: Path, arguments: Namespace) -> None:
    work, system = fresh(arguments.work / "start-up"), arguments.work / "system.h5"
    if not system.exists():
        svtool("train", speech / "train", system)
    long_ones = (
        wav for wav in sorted((speech / "eval").rglob("*.wav")) if soundfile.info(wav).duration > 10
    )
    for name in "ab":
        soundfile.write(work / f"{name}.wav", *soundfile.read(next(long_ones), frames=160_000))
    verify = ["verify", system, work / "a.wav", work / "b.wav"]

    imports = median_seconds(IMPORTS)
    times = {IMPORTS[-1]: imports, "svtool --help": median_seconds(["svtool", "--help"])}
    times["verify, two files of 10 s"] = median_seconds(["svtool", *verify])
    with tempfile.TemporaryDirectory() as empty:
        times["the same, with nothing compiled"] = svtool(*verify, NUMBA_CACHE_DIR=empty).seconds
    with tempfile.TemporaryDirectory() as empty:
        cold, warm = (
            svtool("recipe", "demo", fresh(work / "demo"), NUMBA_CACHE_DIR=empty).seconds
            for _ in "ab"
        )
    times["recipe demo"], times["its wait, with nothing compiled"] = warm, cold - warm
    print_table(
        ["start-up", "seconds", "times the import"], [[n, s, s / imports] for n, s in times.items()]
    )
