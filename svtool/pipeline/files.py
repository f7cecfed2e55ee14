"""A recipe's output that is one file when made here, and a folder of parts when made on a cluster."""

import shutil
from pathlib import Path

from svtool.output import in_the_way, is_forced, require_replaceable
from svtool.pipeline.outputs import output_kind
from svtool.pipeline.running import holds_only_parts
from svtool.pipeline.stamps import Stamp


def require_replaceable_whole(stamp: Stamp, makes: str) -> None:
    """Refuses a step whose output's place holds anything but an earlier one, in either form."""
    if not holds_only_parts(stamp.output):
        require_replaceable(stamp.output, output_kind(makes))
    elif not stamp.made_folder and not is_forced():
        raise in_the_way(stamp.output, "is a folder of files that this recipe did not make")


def put_in_place(new: Path, output: Path) -> None:
    """Gives a file or a folder of parts the name of an output that may be replaced.

    The earlier output is removed last, from the folder that held `new`.
    """
    replaced = new.with_name("replaced")
    replaced.mkdir(exist_ok=True)
    if output.exists():
        output.rename(replaced / output.name)
    new.rename(output)
    shutil.rmtree(replaced)
