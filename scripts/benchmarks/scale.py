"""Ten times the corpus in a fixed budget of memory, and Dask against threads."""

import shutil
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import Timing, fresh, print_table, svtool

BUDGET = ["--memory", "256M"]
STAGES = (
    "train-ubm feats.h5 ubm.h5",
    "extract-stats ubm.h5 feats.h5 stats.h5",
    "train-tvm ubm.h5 stats.h5 tvm.h5",
    "train-mfa ubm.h5 feats.h5 mfa.h5",
    "train-relevance ubm.h5 stats.h5 relevance.h5 --iters 2",
    "train-jfa ubm.h5 stats.h5 jfa.h5 --iters 2",
    "extract-vectors tvm.h5 stats.h5 vectors.h5",
    "train-plda vectors.h5 plda.h5",
)


def _chain(speech: Path, work: Path, copies: int) -> dict[str, Timing]:
    """Plain extraction is timed on a list that names each file so many times."""
    files = (speech / "train/wav.scp").read_text().splitlines()
    (work / "wav.scp").write_text("".join(f"{k}-{line}\n" for k in range(copies) for line in files))
    timings = {"extract-mfcc": svtool("extract-mfcc", ".", "plain.h5", *BUDGET, cwd=work)}
    (work / "plain.h5").unlink()
    svtool("extract-mfcc", speech / "train", "feats.h5", "--augment", copies - 1, *BUDGET, cwd=work)
    return timings | {line.split()[0]: svtool(*line.split(), *BUDGET, cwd=work) for line in STAGES}


def run(speech: Path, arguments: Namespace) -> None:
    small, large = (_chain(speech, fresh(arguments.work / "scale"), copies) for copies in (1, 10))
    rows = [
        [
            name,
            a.seconds,
            b.seconds,
            b.seconds / a.seconds,
            a.peak_bytes >> 20,
            b.peak_bytes >> 20,
            b.peak_bytes / a.peak_bytes,
        ]
        for name, a, b in zip(small, small.values(), large.values(), strict=True)
    ]
    print_table(
        ["stage", "7.7 h (s)", "77 h (s)", "ratio", "7.7 h (MiB)", "77 h (MiB)", "ratio"], rows
    )

    work, tvm = arguments.work / "scale", STAGES[2].split()
    threads = svtool(*tvm, "--jobs", 2, cwd=work).seconds
    dask = svtool(*tvm, "--jobs", 2, "--cluster", "local", "--workers", 2, cwd=work).seconds
    print_table(
        ["train-tvm on 77 h", "two threads (s)", "two workers (s)", "ratio"],
        [["", threads, dask, dask / threads]],
    )
    print_table(
        ["file", "MB"],
        [[path.name, path.stat().st_size // 10**6] for path in sorted(work.glob("*.h5"))],
    )
    shutil.rmtree(work)
