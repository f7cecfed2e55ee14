"""tabulate, summarise and plot-study: a recipe's results, and the tables and figures made of them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from svtool.corpus import lists
from svtool.paths import PathLike

INDEX = lists.Schema(("system", "set", "path"), 3)
RESULTS = lists.Schema(("system", "set", "metric", "value"), 4)
METRICS = ("eer", "min_dcf", "accuracy", "trials", "seconds", "bytes")


def _metrics(result: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name in METRICS:
        if result.get(name) is not None:
            yield name, result[name]
        yield from zip(
            (f"{name}_low", f"{name}_high"), result.get(f"{name}_interval") or (), strict=False
        )


def _read_results(path: PathLike) -> dict[tuple[str, str], dict[str, float]]:
    table: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for line, (system, set_name, metric, value) in lists.read_rows(path, RESULTS):
        table[system, set_name][metric] = lists.number(value, path, line)
    return dict(table)
