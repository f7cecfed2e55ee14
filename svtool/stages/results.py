"""tabulate, summarise and plot-study: a recipe's results, and the tables and figures made of them."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.evaluation.tables import markdown_table
from svtool.options.base import PathLike
from svtool.options.evaluation import SummaryOptions
from svtool.output import write_bytes, write_text
from svtool.stages.base import stage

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
            result = json.loads(path.read_bytes())
            parts = {set_name: result} | {
                f"{set_name}:{r['condition']}": r for r in result.get("conditions", ())
            }
            rows += [
                f"{system}\t{part}\t{k}\t{v:.8g}\n"
                for part, own in parts.items()
                for k, v in _metrics(own)
            ]
        except (ValueError, TypeError, AttributeError):
            raise SvtoolError(f"{path} is not the --json output of a command.") from None
    write_text(results, "".join(rows))


def _read_results(path: PathLike) -> dict[tuple[str, str], dict[str, float]]:
    table: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for line, (system, set_name, metric, value) in lists.read_rows(path, RESULTS):
        table[system, set_name][metric] = lists.number(value, path, line)
    return dict(table)


@stage(writes="table")
def summarise(
    results: PathLike, table: PathLike, options: SummaryOptions = SummaryOptions()
) -> None:
    """Writes a Markdown table of EER and minDCF, both times 100: systems down, sets across."""
    found = {key: metrics for key, metrics in _read_results(results).items() if "eer" in metrics}
    sets = [
        s
        for s in options.set or dict.fromkeys(s for _, s in found)
        if any(s == key[1] for key in found)
    ]

    def cell(metrics: dict[str, float], name: str) -> str:
        bounds = [
            f"{100 * metrics[name + end]:.1f}" for end in ("_low", "_high") if name + end in metrics
        ]
        return (
            f"{100 * metrics[name]:.2f}" + f" [{', '.join(bounds)}]" * bool(bounds)
            if name in metrics
            else ""
        )

    columns = [
        (s, name, title)
        for s in sets
        for name, title in (("eer", "EER (%)"), ("min_dcf", "minDCF × 100"))
    ]
    systems = dict.fromkeys(system for system, set_name in found if set_name in sets)
    rows = [
        [system, *(cell(found.get((system, s), {}), name) for s, name, _ in columns)]
        for system in systems
    ]
    write_text(
        table, markdown_table(["system", *(f"{s} {title}" for s, _, title in columns)], rows)
    )


@stage(writes="out")
def plot_study(results: PathLike, out: PathLike) -> None:
    """Writes the first paper's figures, and summary.md, into a folder."""
    from svtool.evaluation import study
    from svtool.evaluation.plotting import encoded

    table = _read_results(results)
    try:
        figures, summary = dict(study.figures(table)), study.summary(table)
    except KeyError as error:
        raise SvtoolError(f"{results} is incomplete: a system has no {error}.") from None
    if not figures:
        raise SvtoolError(f"{results} has no sweep. Its systems need names like gsv-plda-beta0.1.")
    for name, figure in figures.items():
        write_bytes(Path(out, f"{name}.png"), encoded(figure, "png"))
    write_text(Path(out, "summary.md"), summary)
