"""A recipe's results.tsv, whose rows are `system set metric value`: gathering and reading it."""

import csv
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.evaluation.results import Results, bound_names
from svtool.output import writing_text
from svtool.paths import PathLike
from svtool.pipeline import outputs

INDEX = lists.Schema(("system", "set", "path"), 3)
RESULTS = lists.Schema(("system", "set", "metric", "value"), 4)
TABULATED_METRICS = ("eer", "min_dcf", "accuracy", "trials", "seconds", "bytes")
FORMULA_STARTS = ("=", "+", "-", "@")
TEXT_MARK = "'"

Row = tuple[str, ...]


def _as_text(cell: str) -> str:
    return TEXT_MARK + cell if cell.lstrip(TEXT_MARK).startswith(FORMULA_STARTS) else cell


def _as_written(cell: str) -> str:
    """The inverse of `_as_text`."""
    is_marked = cell.lstrip(TEXT_MARK).startswith(FORMULA_STARTS)
    return cell.removeprefix(TEXT_MARK) if is_marked else cell


def write_results(path: PathLike, rows: Iterable[Row]) -> None:
    """Writes results.tsv. A name that a spreadsheet would take for a formula is marked as text."""
    with writing_text(path, outputs.RESULTS) as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(RESULTS.columns)
        table.writerows([*map(_as_text, names), value] for *names, value in rows)


def _read_rows(path: PathLike) -> Iterator[tuple[Row, float]]:
    """Each row's three names, and its value."""
    for line, (*names, value) in lists.read_rows(path, RESULTS):
        yield tuple(map(_as_written, names)), lists.number(value, path, line)


def read_results(path: PathLike) -> Results:
    """Reads results.tsv, as the metrics of each system on each set."""
    results: Results = {}
    for (system, set_name, metric), value in _read_rows(path):
        results.setdefault((system, set_name), {})[metric] = value
    return results


def gather_rows(index: PathLike) -> list[Row]:
    """The rows of results.tsv, without its heading, from the files that an index lists.

    Args:
        index: Lines of `system set file`. Files are found from its folder. Each is the `--json`
            output of a command, or a .tsv file whose rows are copied.
    """
    rows: list[Row] = []
    for _, (system, set_name, file) in lists.read_rows(index, INDEX):
        path = Path(index).parent / file
        if path.suffix == ".tsv":
            rows += [(*names, f"{value:.8g}") for names, value in _read_rows(path)]
        else:
            rows += _rows_from_json(path, system, set_name)
    return rows


def _rows_from_json(path: Path, system: str, set_name: str) -> list[Row]:
    """The rows of one command's output. Each of its conditions becomes a set, `SET:CONDITION`."""
    try:
        output = json.loads(path.read_bytes())
        outputs_by_set = {set_name: output}
        for condition in output.get("conditions", ()):
            outputs_by_set[f"{set_name}:{condition['condition']}"] = condition
        return [
            (system, name, metric, f"{value:.8g}")
            for name, set_output in outputs_by_set.items()
            for metric, value in _tabulated_values(set_output)
        ]
    except (ValueError, TypeError, AttributeError, KeyError):
        raise SvtoolError(f"{path} is not the --json output of a command.") from None


def _tabulated_values(output: dict[str, Any]) -> Iterator[tuple[str, float]]:
    """The name and value of each metric that is present, and of the ends of its interval."""
    for metric in TABULATED_METRICS:
        if output.get(metric) is not None:
            yield metric, output[metric]
        bounds = output.get(f"{metric}_interval") or ()
        yield from zip(bound_names(metric), bounds, strict=False)
