"""How long a command takes to answer, against importing the libraries that svtool stands on."""

from argparse import Namespace
from pathlib import Path

from benchmarks.timing import IMPORTS, median_seconds, print_table


def run(speech: Path, arguments: Namespace) -> None:
    imports = median_seconds(IMPORTS)
    times = {IMPORTS[-1]: imports, "svtool --help": median_seconds(["svtool", "--help"])}
    print_table(
        ["start-up", "seconds", "times the import"], [[n, s, s / imports] for n, s in times.items()]
    )
