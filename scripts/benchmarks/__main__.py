import argparse
import sys
from pathlib import Path

from benchmarks import (
    accuracy,
    against_kaldi,
    choices,
    corners,
    large_models,
    many_trials,
    scale,
    start_up,
)
from benchmarks.timing import CHECKOUT, timed

PARTS = {
    "kaldi": against_kaldi,
    "trials": many_trials,
    "accuracy": accuracy,
    "start-up": start_up,
    "corners": corners,
    "scale": scale,
    "large": large_models,
    "choices": choices,
}

parser = argparse.ArgumentParser(
    prog="scripts/benchmark",
    formatter_class=argparse.RawDescriptionHelpFormatter,
    epilog="parts:\n" + "\n".join(f"  {name:10}{part.__doc__}" for name, part in PARTS.items()),
)
parser.add_argument("parts", nargs="*", default=["kaldi"], help="default: kaldi; or `all`")
parser.add_argument("--components", type=int, default=512)
parser.add_argument("--rank", type=int, default=200)
parser.add_argument("--only", metavar="REGEX", help="corners: time these cases again")
parser.add_argument(
    "--shared", type=Path, default=CHECKOUT.parent / "shared", help="holds librispeech/ and peers/"
)
parser.add_argument("--work", type=Path, default=CHECKOUT / "exp/benchmark")
arguments = parser.parse_args()
arguments.work, arguments.shared = arguments.work.resolve(), arguments.shared.resolve()
arguments.parts = list(PARTS) if arguments.parts == ["all"] else arguments.parts
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"there is no part {unknown.pop()}")

speech = arguments.work / "speech"
if not (speech / "probe/wav.scp").exists():
    if not (unpack := arguments.shared / "librispeech/unpack").exists():
        parser.error(f"{unpack} does not exist; name its folder with --shared")
    timed([sys.executable, unpack, speech])
for name in arguments.parts:
    PARTS[name].run(speech, arguments)
