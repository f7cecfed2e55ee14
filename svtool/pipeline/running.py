"""What every command does first: guard its output, and set its threads and device."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from svtool.compute.devices import require_device
from svtool.compute.memory import keep_freed_memory
from svtool.compute.options import DeviceOptions, Resources
from svtool.compute.threads import using_threads
from svtool.corpus.data import LIST_NAMES
from svtool.corpus.ids import without_audio_suffix
from svtool.errors import SvtoolError
from svtool.options import Options, Replacing
from svtool.output import forcing, require_replaceable
from svtool.paths import PathLike
from svtool.pipeline.outputs import CLUSTERS, output_kind


def refuse_overwrite(output: PathLike, inputs: Sequence[PathLike]) -> None:
    """Refuses an output that is an input, or one of the files that an input folder stands for."""
    target = Path(os.path.realpath(output))
    for input_path in inputs:
        if _is_read_through(Path(os.path.realpath(input_path)), target):
            raise SvtoolError(
                f"The output {output} is also an input ({input_path}). Choose another name."
            )


def _is_read_through(source: Path, target: Path) -> bool:
    """Whether reading the file or folder `source` may read `target`. Both are real paths."""
    if source not in target.parents:
        return source == target or (source.exists() and target.exists() and source.samefile(target))
    is_list = target.name in LIST_NAMES
    is_audio = without_audio_suffix(target.name) != target.name
    is_part = target.parent == source and target.suffix == ".h5" and holds_only_parts(source)
    return is_list or is_audio or is_part


def _gives_first_labels(output: Path) -> bool:
    """Whether it is the utt2spk of a folder that has no labels but those of an earlier clustering."""
    if output.name != "utt2spk" or output.with_name("spk2utt").exists():
        return False
    return not output.exists() or CLUSTERS.recognises(output)


def holds_only_parts(folder: Path) -> bool:
    """Whether this is a folder with .h5 files in it, and nothing else that is not hidden."""
    if not folder.is_dir():
        return False
    names = [name for name in os.listdir(folder) if not name.startswith(".")]
    return bool(names) and all(name.endswith(".h5") for name in names)


def is_data(path: PathLike) -> bool:
    """Whether the path is a data directory or a folder of audio, rather than an archive."""
    return Path(path).is_dir() and not holds_only_parts(Path(path))


@contextmanager
def running(
    output: PathLike | None, makes: str | None, inputs: Sequence[PathLike], options: Options
) -> Iterator[None]:
    """The setting in which a command's function runs.

    Args:
        output: What the command writes, if anything. It is refused if it is one of the inputs.
        makes: The name of the output's kind, if it is known. No other kind may be in its place.
        inputs: The files and folders that the command reads.
        options: The command's, which may set its threads and its device.
    """
    options.require_effects()
    with forcing(options.part(Replacing).force), using_threads(options.part(Resources).jobs):
        if output and not (makes == "clusters" and _gives_first_labels(Path(output))):
            refuse_overwrite(output, inputs)
        if output and makes:
            require_replaceable(output, output_kind(makes))
        require_device(options.part(DeviceOptions).device)
        keep_freed_memory()
        yield
