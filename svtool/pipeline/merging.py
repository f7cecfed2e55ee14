"""Joining the parts of an archive, or of a score file, into one file."""

from pathlib import Path

import h5py

from svtool.archives import hdf5
from svtool.archives.reader import join_parts
from svtool.archives.scores import join_scores, write_scores
from svtool.archives.writer import writing_archive
from svtool.compute.threads import read_ahead
from svtool.paths import PathLike
from svtool.pipeline.subsets import narrowed

BLOCK_BYTES = 1 << 25
BLOCKS_IN_MEMORY = 4  # reading and writing overlap, so several blocks share the budget


def holds_scores(part: Path) -> bool:
    """Whether a part is of scores and not of an archive. Only scores can be text."""
    return not h5py.is_hdf5(part) or hdf5.read_header(part).kind == "scores"


def merge_scores(parts: list[Path], output: PathLike) -> None:
    """Writes the scores of all parts to one file, in the order of the trials."""
    whole = join_scores(parts, output)
    write_scores(output, whole.trials, whole.scores, whole.header)


def merge_archives(
    parts: list[Path], output: PathLike, subset: PathLike | None, budget: int
) -> None:
    """Copies the utterances of all parts to one archive, in order of id.

    Args:
        parts: The parts' files, in any order.
        output: The archive to write.
        subset: A list of the only utterances to copy.
        budget: Bytes of memory for blocks of data.
    """
    archive = narrowed(join_parts(parts, output), subset)
    names = list(archive.shapes)
    blocks = archive.blocks(min(budget / BLOCKS_IN_MEMORY, BLOCK_BYTES))
    with writing_archive(output, archive.header) as writer:
        writer.skipped.update(archive.skipped)
        loaded_blocks = read_ahead(lambda block: block.read(*names), blocks)
        for block, arrays in zip(blocks, loaded_blocks, strict=True):
            columns = dict(zip(names, arrays, strict=True))
            writer.append(block.utterances, block.lengths, **columns)
