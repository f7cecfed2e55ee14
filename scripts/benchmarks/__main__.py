"""The command line of scripts/benchmark, which runs the parts that it is given."""

import argparse
import sys
from pathlib import Path

from benchmarks import (
    against_kaldi,
    archives,
    case,
    choices,
    conditions,
    conversations,
    corners,
    gpu,
    growth,
    kaldi_accuracy,
    large_models,
    many_trials,
    network_accuracy,
    network_speed,
    official_download,
    scale,
    start_up,
)
from benchmarks.timing import CHECKOUT, timed

# Each is a module with `run(speech, arguments)`: the folder of unpacked speech, and the options.
PARTS = {
    "kaldi": against_kaldi,
    "trials": many_trials,
    "conditions": conditions,
    "conversations": conversations,
    "archives": archives,
    "case": case,
    "kaldi-accuracy": kaldi_accuracy,
    "network": network_accuracy,
    "network-speed": network_speed,
    "start-up": start_up,
    "corners": corners,
    "scale": scale,
    "growth": growth,
    "large": large_models,
    "choices": choices,
    "gpu": gpu,
}
ON_SHARED_SETS = ("conversations", "case")


def _parser() -> argparse.ArgumentParser:
    summaries = "\n".join(f"  {name:16}{part.__doc__}" for name, part in PARTS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/benchmark",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog=f"parts:\n{summaries}",
    )
    parser.add_argument(
        "parts", nargs="*", default=["kaldi"], help="default: kaldi; or `all`, but for gpu"
    )
    parser.add_argument("--components", type=int, default=512)
    parser.add_argument("--rank", type=int, default=200)
    parser.add_argument("--only", metavar="REGEX", help="corners: time these cases again")
    parser.add_argument(
        "--librispeech",
        type=Path,
        metavar="ROOT",
        help="the official download, in place of the speech in --shared",
    )
    parser.add_argument(
        "--shared",
        type=Path,
        default=CHECKOUT.parent / "shared",
        help="holds librispeech/, conditions and networks/",
    )
    parser.add_argument("--system", type=Path, help="test this system, and train none")
    parser.add_argument(
        "--network", type=Path, help="default: campplus.onnx in networks/ of --shared"
    )
    parser.add_argument("--work", type=Path, default=CHECKOUT / "exp/benchmark")
    return parser


def _unpacked_speech(arguments: argparse.Namespace) -> Path:
    """The folder of WAV files and their lists, which is written once."""
    speech = arguments.work / "speech"
    finished = speech / "finished"
    if finished.exists():
        return speech
    if arguments.librispeech:
        official_download.unpack(arguments.librispeech, speech)
    elif (unpack := arguments.shared / "librispeech/unpack").exists():
        timed([sys.executable, unpack, speech])
    else:
        sys.exit("Name the official download of LibriSpeech with --librispeech.")
    finished.touch()
    return speech


def main() -> None:
    """Unpacks the speech if that is still to do, and runs each part."""
    parser = _parser()
    arguments = parser.parse_args()
    arguments.work = arguments.work.resolve()
    if arguments.librispeech:
        arguments.work /= "official"
    arguments.shared = arguments.shared.resolve()
    arguments.network = (arguments.network or arguments.shared / "networks/campplus.onnx").resolve()
    names = arguments.parts
    if names == ["all"]:
        left_out = {"gpu", *(ON_SHARED_SETS if arguments.librispeech else ())}
        names = [name for name in PARTS if name not in left_out]
    for name in names:
        if name not in PARTS:
            parser.error(f"there is no part {name}")
        if arguments.librispeech and name in ON_SHARED_SETS:
            parser.error(f"{name} needs the sets of --shared")

    speech = _unpacked_speech(arguments)
    for name in names:
        PARTS[name].run(speech, arguments)


if __name__ == "__main__":
    main()
