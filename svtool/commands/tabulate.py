"""Gather JSON results, listed as `system set file`, into one table."""

import json
from pathlib import Path

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.paths import PathLike


@command(
    usage="INDEX RESULTS.tsv",
    writes="results",
    example="exp/results.index exp/results.tsv",
)
def tabulate(index: PathLike, results: PathLike) -> None:
    """Writes `system set metric value` rows. Files are found from the index's folder.

    The rows of a .tsv file, such as a paper's results, are copied.
    """
    from svtool.corpus import lists
    from svtool.output import write_text
    from svtool.pipeline.results import INDEX, RESULTS, _metrics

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
