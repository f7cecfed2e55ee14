"""Joining the parts of an archive, or of a score file, into one file."""

from dataclasses import replace
from pathlib import Path

import h5py

from svtool.archives import hdf5
from svtool.archives.header import Header
from svtool.archives.reader import join_parts, open_archive
from svtool.archives.scores import SCORES, SHARD_MARK, join_scores, read_scores, write_scores
from svtool.archives.writer import writing_archive
from svtool.compute.threads import read_ahead
from svtool.corpus.trials import Trials
from svtool.output import (
    OutputKind,
    in_the_way,
    is_forced,
    is_vacant,
    opening_bytes,
    require_replaceable,
)
from svtool.paths import PathLike
from svtool.pipeline.subsets import narrowed

MERGED = "merged"  # a flag in the details of the whole
BLOCK_BYTES = 1 << 25
BLOCKS_IN_MEMORY = 4  # reading and writing overlap, so several blocks share the budget


def holds_scores(part: Path) -> bool:
    """Whether a part is of scores and not of an archive. Only scores can be text."""
    return not h5py.is_hdf5(part) or hdf5.read_header(part).kind == "scores"


def _is_shard(part: Path) -> bool:
    """Whether `--shard` wrote this file."""
    if h5py.is_hdf5(part):
        return "shard" in hdf5.read_header(part).details
    return opening_bytes(part).startswith(SHARD_MARK.encode())


def _require_no_forgotten_part(
    output: PathLike, earlier: Header, is_covered: bool, is_lone_part: bool
) -> None:
    """Refuses an output that may be the last part, with the true output's name left out.

    Args:
        earlier: The header of what is there.
        is_covered: Whether the parts hold all of its ids.
        is_lone_part: Whether there is nothing to join, which makes that mistake likelier.
    """
    signs_of_a_rerun = [is_covered, earlier.details.get(MERGED)]
    if not (all(signs_of_a_rerun) if is_lone_part else any(signs_of_a_rerun)):
        raise in_the_way(output, "exists, and may be a part: merge takes its output last")


def _is_to_be_replaced(output: PathLike, kind: OutputKind) -> bool:
    require_replaceable(output, kind)
    return not is_vacant(output) and not is_forced()


def _pairs(trials: Trials) -> set[str]:
    return set(map(trials.name, range(len(trials))))


def _as_merged(header: Header) -> Header:
    return replace(header, details=header.details | {MERGED: True})


def merge_scores(parts: list[Path], output: PathLike) -> None:
    """Writes the scores of all parts to one file, in the order of the trials."""
    whole = join_scores(parts, output)
    if not _is_shard(parts[0]) and _is_to_be_replaced(output, SCORES):
        earlier = read_scores(output)
        is_covered = _pairs(earlier.trials) <= _pairs(whole.trials)
        _require_no_forgotten_part(output, earlier.header, is_covered, len(parts) == 1)
    write_scores(output, whole.trials, whole.scores, _as_merged(whole.header))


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
    kind = hdf5.hdf5_kind(archive.header.output_name)
    if not _is_shard(parts[0]) and _is_to_be_replaced(output, kind):
        earlier = open_archive(output)
        is_covered = set(earlier.utterances.ids) <= set(archive.utterances.ids)
        _require_no_forgotten_part(
            output, earlier.header, is_covered, len(parts) == 1 and not subset
        )
    names = list(archive.shapes)
    blocks = archive.blocks(min(budget / BLOCKS_IN_MEMORY, BLOCK_BYTES))
    with writing_archive(output, _as_merged(archive.header)) as writer:
        writer.skipped.update(archive.skipped)
        loaded_blocks = read_ahead(lambda block: block.read(*names), blocks)
        for block, arrays in zip(blocks, loaded_blocks, strict=True):
            columns = dict(zip(names, arrays, strict=True))
            writer.append(block.utterances, block.lengths, **columns)
