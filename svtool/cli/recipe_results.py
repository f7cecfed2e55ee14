"""What a recipe keeps of its earlier runs' results, and which of their figures it removes."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

from svtool.corpus import lists
from svtool.errors import examples
from svtool.output import INTERNAL, write_text
from svtool.output_folder import made_by, write_folder
from svtool.pipeline.results import INDEX, Row
from svtool.pipeline.stamps import UpToDate, output_of_stamp, remove_if_as_made

log = logging.getLogger(__name__)


def update_index(index: Path, rows: Sequence[Row], keep_others: bool) -> list[Row]:
    """Writes the index that `tabulate` reads, and returns its rows.

    Args:
        index: The file, in the recipe's folder.
        rows: The system, the set and the file of each result of this run.
        keep_others: Whether to keep the other results of earlier runs. Those whose models or data
            have changed since are left out all the same.
    """
    files = {(system, set_name): file for system, set_name, file in rows}
    if keep_others and index.exists():
        earlier = {(row[0], row[1]): row[2] for _, row in lists.read_rows(index, INDEX)}
        is_up_to_date = UpToDate()
        outdated = [
            key
            for key, file in earlier.items()
            if key not in files and not is_up_to_date(output_of_stamp(index.parent / file))
        ]
        if outdated:
            log.warning(
                "Earlier results are left out, because what they were made from has changed: %s. "
                "Name their systems in --systems to make them again.",
                examples(dict.fromkeys(system for system, _ in outdated)),
            )
        files = {key: file for key, file in earlier.items() if key not in outdated} | files
    merged: list[Row] = [(*key, file) for key, file in files.items()]
    write_text(index, INTERNAL, lists.format_rows(merged))
    return merged


def remove_stale_figures(work: Path, reached: Collection[Path]) -> None:
    """Removes the plots and tables that an earlier run made, and that this one has not `reached`."""
    figures = work / "figures"
    for path in (*figures.glob("*.png"), *work.glob("*.md")):
        if path not in reached:
            remove_if_as_made(path)
    if figures not in reached and made_by(figures, "plot-study"):
        write_folder(figures, "plot-study", {})
