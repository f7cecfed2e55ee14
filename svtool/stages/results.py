"""tabulate and plot-study: a recipe's table of results, and the figures drawn from it."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.options.base import PathLike
from svtool.output import write_bytes, write_text
from svtool.stages.base import stage

INDEX = lists.Schema(("system", "set", "path"), 3)
RESULTS = lists.Schema(("system", "set", "metric", "value"), 4)
METRICS = ("eer", "min_dcf", "accuracy", "trials", "seconds", "bytes")


def _metrics(result: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name in METRICS:
        if name in result:
            yield name, result[name]
        yield from zip(
            (f"{name}_low", f"{name}_high"), result.get(f"{name}_interval", ()), strict=False
        )


@stage(writes="results")
def tabulate(index: PathLike, results: PathLike) -> None:
    """Writes `system set metric value` rows. Files are found from the index's folder.

    The rows of a .tsv file, such as a paper's results, are copied.
    """
    rows = ["system\tset\tmetric\tvalue\n"]
    for _, (system, set_name, file) in lists.read_rows(index, INDEX):
        path = Path(index).parent / file
        if path.suffix == ".tsv":
            rows += ["\t".join(row) + "\n" for _, row in lists.read_rows(path, RESULTS)]
            continue
        try:
            found = list(_metrics(json.loads(path.read_bytes())))
            rows += [f"{system}\t{set_name}\t{name}\t{value:.8g}\n" for name, value in found]
        except (ValueError, TypeError, AttributeError):
            raise SvtoolError(f"{path} is not the --json output of a command.") from None
    write_text(results, "".join(rows))


@stage(writes="out")
def plot_study(results: PathLike, out: PathLike) -> None:
    """Writes the first paper's figures, and summary.md, into a folder."""
    from svtool.evaluation import study
    from svtool.evaluation.plotting import encoded

    table: study.Results = defaultdict(dict)
    for line, (system, set_name, metric, value) in lists.read_rows(results, RESULTS):
        table[system, set_name][metric] = lists.number(value, results, line)
    try:
        figures, summary = dict(study.figures(table)), study.summary(table)
    except KeyError as error:
        raise SvtoolError(f"{results} is incomplete: a system has no {error}.") from None
    if not figures:
        raise SvtoolError(f"{results} has no sweep. Its systems need names like gsv-plda-beta0.1.")
    for name, figure in figures.items():
        write_bytes(Path(out, f"{name}.png"), encoded(figure, "png"))
    write_text(Path(out, "summary.md"), summary)
