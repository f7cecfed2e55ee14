"""Writing an archive in Kaldi's or NumPy's format."""

from collections.abc import Iterator, Sequence

from svtool.archives import kaldi, numpy_files
from svtool.archives.reader import Archive
from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.paths import PathLike
from svtool.pipeline.foreign_files import ForeignFile
from svtool.pipeline.running import refuse_overwrite
from svtool.pipeline.subsets import open_subset

BLOCK_BYTES = 1 << 24


def _entries_of(archive: Archive) -> Iterator[tuple[str, Floats]]:
    for block in archive.blocks(BLOCK_BYTES):
        arrays = block.vectors() if archive.header.kind == "vectors" else block.frames()
        yield from zip(block.utterances.ids, arrays, strict=True)


def export_archive(
    source: PathLike, target: ForeignFile, subset: PathLike | None, other_inputs: Sequence[PathLike]
) -> None:
    """Writes an archive as a foreign file. Only Kaldi's formats take features.

    Args:
        source: The archive to read.
        target: The file to write. A script file gets an .ark beside it, and an .npy an .ids.
        subset: A list of the only utterances to write.
        other_inputs: Files that no output may replace, besides `source`.
    """
    if "t" in target.flags:
        raise SvtoolError("Archives for Kaldi are written in binary. Leave `,t` out.")
    for_kaldi = target.format in ("ark", "scp")
    kinds = ("vectors", "features") if for_kaldi else ("vectors",)
    archive = open_subset(source, subset, *kinds)
    side_file = target.ark or target.path.with_suffix(".ark" if for_kaldi else ".ids")
    for output in (target.path, side_file):
        refuse_overwrite(output, [source, *other_inputs])

    are_voiceprints = archive.header.kind == "vectors"
    if target.format == "ark":
        kaldi.write_ark(target.path, _entries_of(archive), None, are_voiceprints)
    elif target.format == "scp":
        if side_file == target.path:
            raise SvtoolError(f"{target.path} cannot be both the script file and its archive.")
        kaldi.write_ark(side_file, _entries_of(archive), target.path, are_voiceprints)
    elif target.format == "npz":
        numpy_files.write_npz(target.path, archive.utterances, archive.vectors())
    else:
        numpy_files.write_npy(target.path, archive.utterances, archive.vectors(), side_file)
