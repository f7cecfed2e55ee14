"""`svtool train` with no options, tested on eval and eval-channel."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import print_table, svtool


def run(speech: Path, arguments: Namespace) -> None:
    """Trains the default system, and prints its error rates and calibration on each set."""
    system = arguments.work / "system.h5"
    training = svtool("train", arguments.shared / "librispeech/train", system)
    print(f"train: {training.seconds:.0f} s, {training.peak_mib} MiB\n{training.output}")

    rows = []
    for name in ("eval", "eval-channel"):
        trials = speech / name / "trials"
        scores = arguments.work / f"system.{name}.scores"
        svtool("score", speech / name, trials, scores, "--model", system)
        evaluation = svtool("eval-eer", scores, trials, "--bootstrap", 1000, "--json")
        metrics = json.loads(evaluation.output)
        low, high = metrics["eer_interval"]
        costs = [f"{metrics[metric]:.3f}" for metric in ("min_dcf", "cllr", "min_cllr")]
        cllr_ratio = metrics["cllr"] / metrics["min_cllr"]
        rows.append([name, 100 * metrics["eer"], f"{low:.1%} to {high:.1%}", *costs, cllr_ratio])
    print_table(["set", "EER (%)", "95 % interval", "minDCF", "Cllr", "minCllr", "ratio"], rows)
