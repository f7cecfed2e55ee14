"""A pretrained network's system, alone and fused, beside the network's plain cosine."""

import json
from argparse import Namespace
from pathlib import Path

from benchmarks.conditions import HEADING, evaluation_sets, row_of, training_data
from benchmarks.timing import fresh, print_table, svtool

COMPARED_SETS = ("eval", "eval-channel", "phone-mixed", "tones")


def _plain_eer(network: Path, data: Path, work: Path) -> float:
    """Of the cosine of whole recordings, which is what the networks' own toolkits print."""
    svtool("extract-vectors", network, data, work / "plain.h5", "--vad=none")
    svtool("score", work / "plain.h5", data / "trials", work / "plain.scores")
    metrics = svtool("eval-eer", work / "plain.scores", data / "trials", "--json")
    return 100 * json.loads(metrics.output)["eer"]


def run(speech: Path, arguments: Namespace) -> None:
    """Trains both systems, and prints their errors and their calibration on each set."""
    network, work = arguments.network, fresh(arguments.work / "network")
    sets = evaluation_sets(speech, arguments)
    plain = {name: _plain_eer(network, sets[name], work) for name in COMPARED_SETS if name in sets}
    for title, options in (("alone", []), ("fused", ["--fuse"])):
        system = work / f"{title}.h5"
        training = svtool(
            "train", training_data(arguments), system, "--extractor", network, *options
        )
        print(f"{title}: {training.seconds:.0f} s, {training.peak_mib} MiB\n{training.output}")
        rows = []
        for name, data in sets.items():
            row = row_of(name, data, system, work / f"{title}.{name}.scores")
            rows.append(
                [*row, *((plain[name], row[1] / plain[name]) if name in plain else ("", ""))]
            )
        print_table([*HEADING, "plain cosine's EER (%)", "ratio"], rows)
