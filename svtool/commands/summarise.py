"""Lay a recipe's EERs and costs out as a Markdown table."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import Replacing, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class SummaryOptions(Replacing):
    """Options of `summarise`."""

    set: tuple[str, ...] = option(
        (), "A set to show, if it has results; may be repeated. Default: all."
    )


@command(
    usage="RESULTS.tsv TABLE.md",
    writes="table",
    makes="summary",
    example="exp/results.tsv exp/table.md --set eval",
)
def summarise(
    results: PathLike, table: PathLike, options: SummaryOptions = SummaryOptions()
) -> None:
    """Writes a Markdown table of EER and minDCF, both times 100: systems down, sets across.

    Args:
        results: A table that `tabulate` wrote.
        table: The Markdown file to write.
        options: The sets to show.
    """
    from svtool.evaluation.results import verification_table
    from svtool.output import write_text
    from svtool.pipeline.outputs import SUMMARY
    from svtool.pipeline.results import read_results

    write_text(table, SUMMARY, verification_table(read_results(results), options.set))
