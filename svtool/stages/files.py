"""info and merge."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import h5py

from svtool.archives import hdf5
from svtool.archives.parts import part_paths
from svtool.archives.reader import join_parts, open_archive
from svtool.archives.scores import join_scores, write_scores
from svtool.archives.writer import COLUMNS, writing_archive
from svtool.compute.threads import read_ahead
from svtool.errors import SvtoolError
from svtool.options.base import PathLike, Reading
from svtool.stages.base import holds_only_parts, narrowed, stage


def _datasets(path: Path) -> dict[str, str]:
    found = {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset):
            dtype = "text" if item.dtype.kind in "OS" else item.dtype
            found[name] = f"{' x '.join(map(str, item.shape))} {dtype}"

    with hdf5.reading(path) as file:
        file.visititems(note)
    return found


@stage()
def info(file: PathLike) -> dict[str, Any]:
    """What an archive or model holds, and how it was made."""
    parts = part_paths(file)
    header = hdf5.read_header(parts[0])
    facts: dict[str, Any] = {"kind": header.kind, "format_version": header.format_version}
    facts["fingerprint"] = header.fingerprint
    if header.kind in COLUMNS:
        archive = open_archive(file)
        table = archive.utterances
        facts["utterances"], facts["speakers"] = len(table), len(set(table.speakers) - {""})
        facts["speech_hours"] = float(table.durations.sum() / 3600)
        facts["dimension"] = max(shape[0] for shape in archive.shapes.values() if shape)
        facts["skipped"] = archive.skipped
    facts |= (
        {"parts": len(parts)}
        if len(parts) > 1
        else {"datasets": _datasets(parts[0]), **header.details}
    )
    return facts | {
        "depends_on": header.lineage,
        "options": header.options,
        "frontend": header.frontend,
    }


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


@stage(writes="whole")
def merge(parts: Sequence[PathLike], whole: PathLike, options: Reading = Reading()) -> None:
    """Joins the parts of an archive or of scores. A missing, repeated or foreign part is refused."""
    paths = [path for part in parts for path in part_paths(part)]
    if h5py.is_hdf5(paths[0]) and hdf5.read_header(paths[0]).kind != "scores":
        _merge_archives(paths, whole, options)
        return
    header, trials, scores = join_scores(paths, whole)
    write_scores(whole, trials, scores, header)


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
