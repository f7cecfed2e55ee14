"""Ten times the corpus in a fixed budget of memory, and Dask against threads."""

import shutil
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import Timing, fresh, print_table, svtool

BUDGET = ["--memory", "256M"]
TRAIN_TVM = "train-tvm ubm.h5 stats.h5 tvm.h5"
STAGES = (
    "train-ubm feats.h5 ubm.h5",
    "extract-stats ubm.h5 feats.h5 stats.h5",
    TRAIN_TVM,
    "train-mfa ubm.h5 feats.h5 mfa.h5",
    "train-relevance ubm.h5 stats.h5 relevance.h5 --iters 2",
    "train-jfa ubm.h5 stats.h5 jfa.h5 --iters 2",
    "extract-vectors tvm.h5 stats.h5 vectors.h5",
    "train-plda vectors.h5 plda.h5",
)


def _time_stages(speech: Path, work: Path, copies: int) -> dict[str, Timing]:
    """Each command's timing on so many copies of the training set."""
    # Augmentation makes the copies for training, but plain extraction is what is timed.
    lines = (speech / "train/wav.scp").read_text().splitlines()
    repeated = [f"{copy}-{line}\n" for copy in range(copies) for line in lines]
    (work / "wav.scp").write_text("".join(repeated))
    timings = {"extract-mfcc": svtool("extract-mfcc", ".", "plain.h5", *BUDGET, cwd=work)}
    (work / "plain.h5").unlink()

    svtool("extract-mfcc", speech / "train", "feats.h5", "--augment", copies - 1, *BUDGET, cwd=work)
    for stage in STAGES:
        words = stage.split()
        timings[words[0]] = svtool(*words, *BUDGET, cwd=work)
    return timings


def _growth_row(name: str, small: Timing, large: Timing) -> list[object]:
    times = [small.seconds, large.seconds, large.seconds / small.seconds]
    peaks = [small.peak_mib, large.peak_mib, large.peak_bytes / small.peak_bytes]
    return [name, *times, *peaks]


def _compare_dask_with_threads(work: Path) -> None:
    command = [*TRAIN_TVM.split(), "--jobs", 2]
    threads = svtool(*command, cwd=work)
    dask = svtool(*command, "--cluster", "local", "--workers", 2, cwd=work)
    print_table(
        ["train-tvm on 77 h", "two threads (s)", "two workers (s)", "ratio"],
        [["", threads.seconds, dask.seconds, dask.seconds / threads.seconds]],
    )


def run(speech: Path, arguments: Namespace) -> None:
    """Prints how time and memory grow with the corpus, Dask's cost, and the files' sizes."""
    work = arguments.work / "scale"
    small = _time_stages(speech, fresh(work), copies=1)
    large = _time_stages(speech, fresh(work), copies=10)
    print_table(
        ["stage", "7.7 h (s)", "77 h (s)", "ratio", "7.7 h (MiB)", "77 h (MiB)", "ratio"],
        [_growth_row(name, small[name], large[name]) for name in small],
    )
    _compare_dask_with_threads(work)
    sizes = [[path.name, path.stat().st_size // 10**6] for path in sorted(work.glob("*.h5"))]
    print_table(["file", "MB"], sizes)
    shutil.rmtree(work)
