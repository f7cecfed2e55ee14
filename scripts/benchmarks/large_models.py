"""Time and memory at the second paper's sizes, and at VoxCeleb's."""

import shutil
import time
from argparse import Namespace
from pathlib import Path

import numpy as np
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.timing import fresh, print_table, svtool
from svtool.archives.model_kinds import ANY_MODEL
from svtool.archives.models import load_model
from svtool.archives.reader import open_archive

STAGES = (
    "train-ubm train.h5 ubm2048.h5 --components 2048",
    "train-tvm ubm2048.h5 train.h5 tvm400.h5 --rank 400 --iters 5 --exact",
    "train-tvm ubm2048.h5 train.h5 tvm400.h5 --rank 400 --iters 5",
    "extract-vectors tvm400.h5 eval.h5 eval.ivector.h5",
    "train-ubm train.h5 ubm.h5 --components 512",
    "extract-stats ubm.h5 train.h5 stats.h5",
    "train-tvm ubm.h5 stats.h5 tvm.h5 --rank 300 --iters 5",
    "train-jfa ubm.h5 stats.h5 jfa.h5 --voices 300 --channels 200 --iters 5",
    "score eval.h5 trials jfa.scores --model jfa.h5",
    "extract-vectors ubm.h5 stats.h5 background.h5 --kind gumi --subset background",
    "extract-vectors ubm.h5 eval.h5 eval.gumi.h5 --kind gumi",
    "train-cosine background.h5 nap.h5 --nap-rank 60",
)
SVM_STAGES = (
    "train-svm background.h5 svm.h5 --background --transforms nap.h5 --no-centre --no-length-norm",
    "score eval.gumi.h5 trials svm.scores --model svm.h5",
)
BACKGROUND_UTTERANCES = 2500
ENROLMENTS = 1000  # the first utterances of eval; each has an SVM
TESTS = 100  # the last utterances of eval
SCIKIT_LEARN_FITS = 5  # it is timed on only so many of the SVMs


def _make_inputs(speech: Path, work: Path) -> None:
    """Writes features of 52 dimensions, the SVMs' background list and the trials."""
    frontend = ["--num-ceps", 26, "--delta-order", 1]
    for name in ("train", "eval"):
        svtool("extract-mfcc", speech / name, f"{name}.h5", *frontend, cwd=work)
    train_ids = open_archive(work / "train.h5").utterances.ids
    eval_ids = open_archive(work / "eval.h5").utterances.ids
    (work / "background").write_text("\n".join(train_ids[:BACKGROUND_UTTERANCES]))
    trials = [f"{enrol} {test}\n" for enrol in eval_ids[:ENROLMENTS] for test in eval_ids[-TESTS:]]
    (work / "trials").write_text("".join(trials))


def _compare_with_scikit_learn(work: Path, svtool_seconds: float) -> None:
    """Prints the time of one SVM in scikit-learn and in svtool, and how far their scores differ.

    `svtool_seconds` covers all the SVMs, with the background's kernel, loading and scoring.
    """
    model = load_model(work / "svm.h5", ANY_MODEL).model
    vectors = model.test(open_archive(work / "eval.gumi.h5").vectors()).rows
    svtool_scores = np.loadtxt(work / "svm.scores", usecols=2).reshape(ENROLMENTS, TESTS)
    is_target = np.append(np.zeros(len(model.background), bool), True)

    fitting_seconds = 0.0
    differences = []
    for enrolment in range(SCIKIT_LEARN_FITS):
        training_vectors = np.vstack([model.background, vectors[enrolment]])
        started = time.perf_counter()
        with threadpool_limits(1):
            svm = SVC(kernel="linear").fit(training_vectors, is_target)
        fitting_seconds += time.perf_counter() - started
        scores = vectors[-TESTS:] @ svm.coef_[0] + svm.intercept_
        differences.append(np.abs(scores - svtool_scores[enrolment]).max())

    svc_each = fitting_seconds / SCIKIT_LEARN_FITS
    svtool_each = svtool_seconds / ENROLMENTS
    print_table(
        ["SVC (s each)", "svtool (s each)", "ratio", "largest difference in score"],
        [[svc_each, f"{svtool_each:.4f}", svc_each / svtool_each, f"{max(differences):.0e}"]],
    )


def run(speech: Path, arguments: Namespace) -> None:
    """Prints each command's time and memory, and compares the SVMs with scikit-learn's."""
    work = fresh(arguments.work / "large")
    _make_inputs(speech, work)
    timings = {stage: svtool(*stage.split(), cwd=work) for stage in STAGES + SVM_STAGES}
    rows = [[f"`{stage}`", timing.seconds, timing.peak_mib] for stage, timing in timings.items()]
    print_table(["52 dimensions", "seconds", "peak (MiB)"], rows)
    _compare_with_scikit_learn(work, sum(timings[stage].seconds for stage in SVM_STAGES))
    shutil.rmtree(work)
