"""Gather JSON results, listed as `system set file`, into one table."""

from svtool.commands.declaration import command
from svtool.options import Replacing
from svtool.paths import PathLike


@command(
    usage="INDEX RESULTS.tsv",
    writes="results",
    makes="results",
    example="exp/results.index exp/results.tsv",
)
def tabulate(index: PathLike, results: PathLike, options: Replacing = Replacing()) -> None:
    """Gathers the results of many commands into one table.

    Args:
        index: Lines of `system set file`. Files are found from its folder. Each is the `--json`
            output of a command, or a .tsv file, such as a paper's results, whose rows are copied.
        results: The table to write, with the tab-separated columns `system set metric value`.
    """
    from svtool.pipeline.results import gather_rows, write_results

    write_results(results, gather_rows(index))
