"""info and merge."""

import shutil
from pathlib import Path
from typing import Any

import h5py

from svtool.archives import hdf5
from svtool.archives.reader import join_parts, open_archive
from svtool.archives.writer import writing_archive
from svtool.compute.threads import read_ahead
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.options import Reading
from svtool.pipeline.running import holds_only_parts
from svtool.pipeline.subsets import narrowed


def _datasets(path: Path) -> dict[str, str]:
    found = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            dtype = "text" if item.dtype.kind in "OS" else item.dtype
            found[name] = f"{' x '.join(map(str, item.shape))} {dtype}"

    with hdf5.reading(path) as file:
        file.visititems(note)
    return found


def _merge_archives(parts: list[Path], whole: PathLike, options: Reading) -> None:
    archive = narrowed(join_parts(parts, whole), options.subset)
    with writing_archive(whole, archive.header) as writer:
        writer.skipped.update(archive.skipped)
        blocks = archive.blocks(min(options.memory_bytes / 4, 1 << 25))
        for block, arrays in zip(
            blocks, read_ahead(lambda b: b.read(*b.shapes), blocks), strict=True
        ):
            writer.append(
                block.utterances, block.lengths, **dict(zip(block.shapes, arrays, strict=True))
            )


def remove_parts(path: Path) -> None:
    """Clears the way for an output, if a folder of parts has its name."""
    if holds_only_parts(path):
        shutil.rmtree(path)


def publish_parts(folder: Path, output: Path) -> None:
    """Gives a folder of parts the output's name, once they are known to make a whole."""
    open_archive(folder)
    if output.exists():
        if output.is_dir() and not holds_only_parts(output):
            raise SvtoolError(f"Cannot write {output}: it is a folder with other files in it.")
        (replaced := folder.with_name("replaced")).mkdir()
        output.rename(replaced / output.name)
    folder.rename(output)
