"""Four million trials from vectors to an EER, in Kaldi and in svtool."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks.timing import fresh, print_table, svtool, timed

DIMENSION = 200
SIDE = 2000  # enrolments, each against as many tests
KALDI = """set -eo pipefail
ivector-plda-scoring plda ark:eval.ark ark:eval.ark "cut -d' ' -f1,2 trials |" kaldi.scores
paste -d' ' kaldi.scores trials | awk '{ print $3, $6 }' | compute-eer -"""


def _draw(work: Path) -> None:
    rng = np.random.default_rng(0)
    for name, speakers in (("train", 2000), ("eval", 2 * SIDE // 10)):
        labels = np.tile(np.arange(speakers), 10)
        vectors = 0.45 * rng.normal(size=(speakers, DIMENSION))[labels] + rng.normal(
            size=(len(labels), DIMENSION)
        )
        ids = [f"{name}{label:05}-{row:06}" for row, label in enumerate(labels)]
        np.savez(work / f"{name}.npz", ids=ids, speakers=labels, vectors=vectors)
        svtool("convert", f"{name}.npz", f"{name}.h5", cwd=work)
        svtool("convert", f"{name}.h5", f"{name}.ark", cwd=work)
        if name == "train":
            (work / "spk2utt").write_text(
                "".join(f"{k} {' '.join(ids[k::speakers])}\n" for k in range(speakers))
            )
    with (work / "trials").open("w") as trials:
        for a in ids[:SIDE]:
            trials.writelines(
                f"{a} {b} {'target' if a[:9] == b[:9] else 'nontarget'}\n" for b in ids[SIDE:]
            )


def run(speech: Path, arguments: Namespace) -> None:
    _draw(work := fresh(arguments.work / "trials"))
    timed(["ivector-compute-plda", "ark:spk2utt", "ark:train.ark", "plda"], work)
    svtool("train-plda", "train.h5", "plda.h5", cwd=work)
    theirs = timed(["bash", "-c", KALDI], work)
    rows = [["Kaldi", theirs.seconds, 1.0, theirs.peak_bytes >> 20, float(theirs.output)]]
    for scores, title in (("scores", "svtool"), ("scores.h5", "svtool, scores in HDF5")):
        scoring = svtool("score", "eval.h5", "trials", scores, "--model", "plda.h5", cwd=work)
        evaluation = svtool("eval-eer", scores, "trials", "--json", cwd=work)
        seconds, peak = (
            scoring.seconds + evaluation.seconds,
            max(scoring.peak_bytes, evaluation.peak_bytes),
        )
        rows.append(
            [
                title,
                seconds,
                theirs.seconds / seconds,
                peak >> 20,
                100 * json.loads(evaluation.output)["eer"],
            ]
        )
    print_table([f"{SIDE**2:,} trials", "seconds", "ratio", "peak (MiB)", "EER (%)"], rows)
