"""Time and memory at the second paper's sizes, and at VoxCeleb's."""

import shutil
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.timing import fresh, print_table, svtool
from svtool.archives.model_kinds import (
    ANY_MODEL,
)
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive

STAGES = (
    "train-ubm train.h5 ubm2048.h5 --components 2048",
    "train-tvm ubm2048.h5 train.h5 tvm400.h5 --rank 400 --iters 1",
    "extract-vectors tvm400.h5 eval.h5 eval.ivector.h5",
    "train-ubm train.h5 ubm.h5 --components 512",
    "extract-stats ubm.h5 train.h5 stats.h5",
    "train-tvm ubm.h5 stats.h5 tvm.h5 --rank 300 --iters 5",
    "train-jfa ubm.h5 stats.h5 jfa.h5 --voices 300 --channels 200 --iters 5",
    "score eval.h5 trials jfa.scores --model jfa.h5",
    "extract-vectors ubm.h5 stats.h5 background.h5 --kind gumi --subset background",
    "extract-vectors ubm.h5 eval.h5 eval.gumi.h5 --kind gumi",
    "train-cosine background.h5 nap.h5 --nap-rank 60",
    "train-svm background.h5 svm.h5 --background --transforms nap.h5 --no-centre --no-length-norm",
    "score eval.gumi.h5 trials svm.scores --model svm.h5",
)
MODELS, TESTS, TIMED = 1000, 100, 5


def _against_scikit_learn(work: Path, seconds: float) -> None:
    """`seconds` are svtool's for all the SVMs, with the background's kernel, loading and scoring."""
    model = load_model(work / "svm.h5", ANY_MODEL).model
    vectors = model.test(open_archive(work / "eval.gumi.h5").vectors()).rows
    ours = np.loadtxt(work / "svm.scores", usecols=2).reshape(MODELS, TESTS)
    labels, fitting, errors = np.arange(len(model.background) + 1) == len(model.background), 0.0, []
    for row in range(TIMED):
        data, started = np.vstack([model.background, vectors[row]]), time.perf_counter()
        with threadpool_limits(1):
            machine = SVC(kernel="linear").fit(data, labels)
        fitting += time.perf_counter() - started
        errors.append(
            np.abs(vectors[-TESTS:] @ machine.coef_[0] + machine.intercept_ - ours[row]).max()
        )
    each = [
        fitting / TIMED,
        f"{seconds / MODELS:.4f}",
        fitting / TIMED / seconds * MODELS,
        f"{max(errors):.0e}",
    ]
    print_table(["SVC (s each)", "svtool (s each)", "ratio", "largest difference in score"], [each])


def run(speech: Path, arguments: Namespace) -> None:
    work = fresh(arguments.work / "large")
    for name in ("train", "eval"):
        svtool(
            "extract-mfcc",
            speech / name,
            f"{name}.h5",
            "--num-ceps",
            26,
            "--delta-order",
            1,
            cwd=work,
        )
    train, test = (open_archive(work / f"{name}.h5").utterances.ids for name in ("train", "eval"))
    (work / "background").write_text("\n".join(train[:2500]))
    (work / "trials").write_text(
        "".join(f"{a} {b}\n" for a in test[:MODELS] for b in test[-TESTS:])
    )
    timings = {line: svtool(*line.split(), cwd=work) for line in STAGES}
    print_table(
        ["52 dimensions", "seconds", "peak (MiB)"],
        [[f"`{n}`", t.seconds, t.peak_bytes >> 20] for n, t in timings.items()],
    )
    _against_scikit_learn(work, sum(timings[line].seconds for line in STAGES[-2:]))
    shutil.rmtree(work)
