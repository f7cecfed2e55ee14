"""What every command does first: guard its output, and set its threads."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from svtool.compute.memory import keep_freed_memory
from svtool.compute.threads import using_threads
from svtool.corpus.data import LIST_NAMES
from svtool.corpus.ids import without_audio_suffix
from svtool.errors import SvtoolError
from svtool.paths import PathLike


def refuse_overwrite(output: PathLike, inputs: Sequence[PathLike]) -> None:
    """Refuses an output that is an input, or one of the files that an input folder stands for."""
    target = Path(os.path.realpath(output))
    for given in inputs:
        source = Path(os.path.realpath(given))
        clash = source == target or (
            source.exists() and target.exists() and source.samefile(target)
        )
        if source in target.parents:
            listed = target.name in LIST_NAMES or without_audio_suffix(target.name) != target.name
            is_part = (
                target.parent == source and target.suffix == ".h5" and holds_only_parts(source)
            )
            clash = listed or is_part
        if clash:
            raise SvtoolError(
                f"The output {output} is also an input ({given}). Choose another name."
            )


def holds_only_parts(folder: Path) -> bool:
    names = (
        [name for name in os.listdir(folder) if not name.startswith(".")] if folder.is_dir() else []
    )
    return bool(names) and all(name.endswith(".h5") for name in names)


@contextmanager
def running(
    output: PathLike | None, inputs: Sequence[PathLike], jobs: int | None
) -> Iterator[None]:
    """The setting in which a command's function runs.

    Args:
        output: What the command writes, if anything. It is refused if it is one of the inputs.
        inputs: The files and folders that the command reads.
        jobs: Threads; None for every core that this process may use.
    """
    if output:
        refuse_overwrite(output, inputs)
    keep_freed_memory()
    with using_threads(jobs):
        yield
