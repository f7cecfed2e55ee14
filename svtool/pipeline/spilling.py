"""Statistics that training stages store in their workspace, and read again at each iteration."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from svtool.archives.hdf5 import Header
from svtool.archives.reader import Archive, join_parts
from svtool.archives.statistics import append_statistics, read_statistics, total_squares
from svtool.archives.writer import writing_archive
from svtool.arrays import groups_of, weighted_slices
from svtool.compute.runner import Block
from svtool.compute.sums import Sums
from svtool.compute.threads import write_behind
from svtool.pipeline.statistics import (
    BLOCK_BYTES,
    PART_BYTES,
    StatisticsBlock,
    StatisticsReader,
    pool_speakers,
)
from svtool.pipeline.workspace import Workspace

MOST_PER_BLOCK = 1024  # utterances; more are no faster, and divide less evenly among workers


def speaker_parts(source: StatisticsReader) -> list[StatisticsReader]:
    """Parts that hold whole speakers, ordered by speaker."""
    archive, groups = source.archive, groups_of(source.archive.speaker_labels()[1])
    lengths = archive.lengths
    sizes = np.array([lengths[group].sum() for group in groups]) * archive.row_bytes
    parts = weighted_slices(sizes, PART_BYTES)
    return [replace(source, archive=archive[np.concatenate(groups[part])]) for part in parts]


def pooled_by_speaker(
    space: Workspace, name: str, producers: Sequence[Callable[[], Iterable[StatisticsBlock]]]
) -> Archive:
    return spill(space, name, [partial(pool_speakers, produce) for produce in producers])[0]


def speaker_statistics(source: StatisticsReader, space: Workspace) -> Archive:
    """Each speaker's statistics as they are, pooled."""
    producers = [partial(part.blocks, space.budget) for part in speaker_parts(source)]
    return pooled_by_speaker(space, "speakers", producers)


def _spill(produce: Callable[[], Iterable[StatisticsBlock]], path: Path) -> Sums:
    totals = Sums()

    def write(item: StatisticsBlock) -> None:
        table, stats = item
        if stats.centred_squares is not None:
            totals.add(squares=stats.centred_squares.sum(axis=0))
        append_statistics(writer, table, replace(stats, centred_squares=None))

    with writing_archive(path, Header("stats"), durable=False) as writer:
        write_behind(write, produce())
    return totals


def spill(
    space: Workspace, name: str, producers: Sequence[Callable[[], Iterable[StatisticsBlock]]]
) -> tuple[Archive, Sums]:
    """Stores first-order statistics for EM to reread. Of the second order, only the total is kept."""
    paths = [space.scratch(name, index) for index in range(len(producers))]
    tasks = [partial(_spill, produce, path) for produce, path in zip(producers, paths, strict=True)]
    totals = space.runner.run(tasks, name)
    return join_parts(paths, name, "stats"), totals


def _total_squares(archive: Archive, budget: float) -> Sums:
    totals = Sums()
    for block in archive.blocks(min(budget / 4, BLOCK_BYTES)):
        totals.add(squares=total_squares(block))
    return totals


def stored(
    source: StatisticsReader, space: Workspace, name: str = "statistics"
) -> tuple[Archive, Sums]:
    """The statistics in an archive, so that frames are aligned once; and the total of S, if wanted."""
    if source.archive.header.kind == "features":
        return spill(space, name, [partial(part.blocks, space.budget) for part in source.parts()])
    parts = source.parts() if source.second_order else []
    tasks = [partial(_total_squares, part.archive, space.budget) for part in parts]
    return source.archive, space.runner.run(tasks, "second-order statistics")


def em_blocks(archive: Archive, space: Workspace, working_bytes: int) -> list[Block]:
    return [
        partial(read_statistics, block)
        for block in archive.blocks(
            min(space.budget / 2, MOST_PER_BLOCK * working_bytes), working_bytes
        )
    ]
