"""Putting a folder of parts in an output's place, and clearing it away again."""

import shutil
from pathlib import Path

from svtool.archives.reader import open_archive
from svtool.errors import SvtoolError
from svtool.pipeline.running import holds_only_parts


def remove_parts(path: Path) -> None:
    """Clears the way for an output, if a folder of parts has its name."""
    if holds_only_parts(path):
        shutil.rmtree(path)


def publish_parts(folder: Path, output: Path) -> None:
    """Gives a folder of parts the output's name, once they are known to make a whole.

    An earlier output is moved into a folder `replaced` beside `folder`, for the caller to remove.
    """
    open_archive(folder)  # refuses a missing, repeated or foreign part
    if output.exists():
        if output.is_dir() and not holds_only_parts(output):
            raise SvtoolError(f"Cannot write {output}: it is a folder with other files in it.")
        replaced = folder.with_name("replaced")
        replaced.mkdir()
        output.rename(replaced / output.name)
    folder.rename(output)
