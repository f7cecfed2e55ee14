"""`svtool train` with no options, tested on eval and eval-channel."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks.timing import print_table, svtool


def run(speech: Path, arguments: Namespace) -> None:
    system, rows = arguments.work / "system.h5", []
    training = svtool("train", arguments.shared / "librispeech/train", system)
    print(f"train: {training.seconds:.0f} s, {training.peak_bytes >> 20} MiB\n{training.output}")
    for name in ("eval", "eval-channel"):
        trials, scores = speech / name / "trials", arguments.work / f"system.{name}.scores"
        svtool("score", speech / name, trials, scores, "--model", system)
        found = json.loads(svtool("eval-eer", scores, trials, "--bootstrap", 1000, "--json").output)
        interval = "{:.1%} to {:.1%}".format(*found["eer_interval"])
        costs = [f"{found[metric]:.3f}" for metric in ("min_dcf", "cllr", "min_cllr")]
        rows.append([name, 100 * found["eer"], interval, *costs, found["cllr"] / found["min_cllr"]])
    print_table(["set", "EER (%)", "95 % interval", "minDCF", "Cllr", "minCllr", "ratio"], rows)
