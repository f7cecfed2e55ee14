"""`svtool train` with no options, tested on eval, eval-channel and the conditions of casework."""

import json
import sys
from argparse import Namespace
from pathlib import Path

import numpy as np

from benchmarks import official_download
from benchmarks.timing import print_table, svtool, timed
from svtool.pipeline.evaluation import Key

CONDITIONS = ("plain", "phone-mixed", "phone-both", "short", "tones", "one-room", "learners")
HEADING = (
    "set",
    "EER (%)",
    "95 % interval",
    "minDCF",
    "Cllr",
    "minCllr",
    "different speakers with LR > 10 (%)",
    "> 100 (%)",
)


def evaluation_sets(speech: Path, arguments: Namespace) -> dict[str, Path]:
    """Each set's data directory, by name. The conditions are written if they are not there yet."""
    if arguments.librispeech:
        return {name: speech / name for name in official_download.TEST_SETS}
    folder = arguments.work / "conditions"
    if not (folder / "conversations/reference.rttm").exists():
        timed([sys.executable, arguments.shared / "conditions", speech / "eval", folder])
    sets = {name: speech / name for name in ("eval", "eval-channel")}
    return sets | {name: folder / name for name in CONDITIONS}


def row_of(name: str, data: Path, system: Path, scores: Path) -> list[object]:
    """Scores a set, and gives its row under `HEADING`."""
    trials = data / "trials"
    svtool("score", data, trials, scores, "--model", system)
    metrics = json.loads(svtool("eval-eer", scores, trials, "--bootstrap", 1000, "--json").output)
    key = Key.read(trials, scores)
    different = key.scores(scores)[~key.targets]
    low, high = metrics["eer_interval"]
    return [
        name,
        100 * metrics["eer"],
        f"{100 * low:.1f} to {100 * high:.1f}",
        *(f"{metrics[cost]:.3f}" for cost in ("min_dcf", "cllr", "min_cllr")),
        *(100 * float(np.mean(different > np.log(ratio))) for ratio in (10, 100)),
    ]


def training_data(arguments: Namespace) -> Path:
    """What a whole system is trained on."""
    if arguments.librispeech:
        return arguments.work / "speech/train"
    return arguments.shared / "librispeech/train"


def trained_system(arguments: Namespace) -> Path:
    """That of --system; or else the default one, which is trained now."""
    system = arguments.system or arguments.work / "system.h5"
    if not arguments.system:
        training = svtool("train", training_data(arguments), system)
        print(f"train: {training.seconds:.0f} s, {training.peak_mib} MiB\n{training.output}")
        arguments.system = system  # for the parts that follow
    return system


def run(speech: Path, arguments: Namespace) -> None:
    """Prints the system's errors and its calibration on each set."""
    system = trained_system(arguments)
    rows = [
        row_of(name, data, system, arguments.work / f"system.{name}.scores")
        for name, data in evaluation_sets(speech, arguments).items()
    ]
    print_table(HEADING, rows)
