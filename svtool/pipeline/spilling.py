"""Statistics that training stages store in their workspace, and read again at each iteration."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from svtool.archives.header import Header
from svtool.archives.reader import Archive, join_parts
from svtool.archives.statistics import append_statistics, read_statistics, total_squares
from svtool.archives.writer import writing_archive
from svtool.arrays import groups_of, weighted_slices
from svtool.compute.runner import Block
from svtool.compute.sums import Sums
from svtool.compute.threads import write_behind
from svtool.pipeline.statistics import (
    BLOCK_BYTES,
    BLOCKS_IN_MEMORY,
    PART_BYTES,
    BlockProducer,
    StatisticsBlock,
    StatisticsReader,
    pool_speakers,
)
from svtool.pipeline.workspace import Workspace

EM_BLOCKS_IN_MEMORY = 2  # the next is read while one is in use
MOST_PER_BLOCK = 640  # utterances; more are no faster, and divide less evenly among workers


class StoredStatistics(NamedTuple):
    """Statistics that EM can read again and again.

    Attributes:
        archive: The counts and sums of each utterance.
        totals: `squares`, the second order summed over all utterances, of shape
            (components, dimension). It is empty where the second order was not asked for.
    """

    archive: Archive
    totals: Sums


def store_statistics(
    reader: StatisticsReader, work: Workspace, name: str = "statistics"
) -> StoredStatistics:
    """Aligns features once and stores their statistics. Stored statistics stay where they are."""
    if reader.archive.header.kind == "features":
        return spill(work, name, [partial(part.blocks, work.budget) for part in reader.parts()])
    parts = reader.parts() if reader.second_order else []
    tasks = [partial(_sum_squares, part.archive, work.budget) for part in parts]
    return StoredStatistics(reader.archive, work.runner.run(tasks, "second-order statistics"))


def spill(work: Workspace, name: str, producers: Sequence[BlockProducer]) -> StoredStatistics:
    """Writes blocks of statistics to scratch files.

    Args:
        work: The workspace that holds the files and runs the tasks.
        name: Of the files and of the progress bar.
        producers: Each is one task and fills one file. They must pickle, to reach a cluster.
    """
    paths = [work.scratch(name, index) for index in range(len(producers))]
    tasks = [
        partial(_write_part, producer, path)
        for producer, path in zip(producers, paths, strict=True)
    ]
    totals = work.runner.run(tasks, name)
    return StoredStatistics(join_parts(paths, name, "stats"), totals)


def speaker_parts(reader: StatisticsReader) -> list[StatisticsReader]:
    """Readers of parts that hold whole speakers, in order of speaker."""
    archive = reader.archive
    _, labels = archive.speaker_labels()
    rows_by_speaker = groups_of(labels)
    lengths = archive.lengths
    speaker_bytes = np.array([lengths[rows].sum() for rows in rows_by_speaker]) * archive.row_bytes
    return [
        replace(reader, archive=archive[np.concatenate(rows_by_speaker[speakers])])
        for speakers in weighted_slices(speaker_bytes, PART_BYTES)
    ]


def pooled_by_speaker(work: Workspace, name: str, producers: Sequence[BlockProducer]) -> Archive:
    """Like `spill`, with one row for each speaker. A producer gives whole speakers, in order."""
    return spill(work, name, [partial(pool_speakers, producer) for producer in producers]).archive


def speaker_statistics(reader: StatisticsReader, work: Workspace) -> Archive:
    """A scratch archive with the pooled statistics of each of the reader's speakers."""
    producers = [partial(part.blocks, work.budget) for part in speaker_parts(reader)]
    return pooled_by_speaker(work, "speakers", producers)


def em_blocks(archive: Archive, work: Workspace, working_bytes: int) -> list[Block]:
    """Stored statistics as blocks for an E-step that needs `working_bytes` for each utterance."""
    block_bytes = min(work.budget / EM_BLOCKS_IN_MEMORY, MOST_PER_BLOCK * working_bytes)
    return [partial(read_statistics, block) for block in archive.blocks(block_bytes, working_bytes)]


def _write_part(producer: BlockProducer, path: Path) -> Sums:
    """Stores the first order. Of the second, EM needs only the total, which is returned."""
    totals = Sums()
    with writing_archive(path, Header("stats"), durable=False) as writer:

        def write(block: StatisticsBlock) -> None:
            utterances, stats = block
            if stats.centred_squares is not None:
                totals.add(squares=stats.centred_squares.sum(axis=0))
            append_statistics(writer, utterances, replace(stats, centred_squares=None))

        write_behind(write, producer())
    return totals


def _sum_squares(archive: Archive, budget: float) -> Sums:
    totals = Sums()
    for block in archive.blocks(min(budget / BLOCKS_IN_MEMORY, BLOCK_BYTES)):
        totals.add(squares=total_squares(block))
    return totals
