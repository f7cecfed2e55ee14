"""tabulate: a recipe's table of results."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svtool.corpus import lists
from svtool.errors import SvtoolError
from svtool.options.base import PathLike
from svtool.output import write_text
from svtool.stages.base import stage

INDEX = lists.Schema(("system", "set", "path"), 3)
METRICS = ("eer", "min_dcf", "accuracy", "seconds", "bytes")


def _metrics(result: dict[str, Any]) -> Iterator[tuple[str, float]]:
    for name in METRICS:
        if name in result:
            yield name, result[name]
        yield from zip(
            (f"{name}_low", f"{name}_high"), result.get(f"{name}_interval", ()), strict=False
        )


@stage(writes="results")
def tabulate(index: PathLike, results: PathLike) -> None:
    """Writes `system set metric value` rows. Files are found from the index's folder."""
    rows = ["system\tset\tmetric\tvalue\n"]
    for _, (system, set_name, file) in lists.read_rows(index, INDEX):
        path = Path(index).parent / file
        try:
            found = list(_metrics(json.loads(path.read_bytes())))
            rows += [f"{system}\t{set_name}\t{name}\t{value:.8g}\n" for name, value in found]
        except (ValueError, TypeError, AttributeError):
            raise SvtoolError(f"{path} is not the --json output of a command.") from None
    write_text(results, "".join(rows))
