"""Statistics in archives, which keep a row only for the components that an utterance visited."""

import numpy as np

from svtool.archives.reader import Archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Floats
from svtool.errors import SvtoolError
from svtool.models.statistics import Statistics


def append_statistics(writer: ArchiveWriter, utterances: Utterances, stats: Statistics) -> None:
    size = stats.counts.shape[1]
    writer.header.details["components"] = size
    visited = np.flatnonzero(stats.counts)
    dense = {"sums": stats.centred_sums, "squares": stats.centred_squares}
    columns = {
        n: a.reshape(-1, a.shape[2]).take(visited, axis=0)
        for n, a in dense.items()
        if a is not None
    }
    lengths = np.count_nonzero(stats.counts, axis=1)
    writer.append(
        utterances, lengths, components=visited % size, counts=stats.counts.take(visited), **columns
    )


def _read(archive: Archive, *columns: str) -> tuple[int, list[np.ndarray]]:
    """The model's size; then each row's component, and the columns."""
    if not set(columns) <= set(archive.shapes):
        raise SvtoolError(
            f"{archive.path} has no second-order statistics, which this needs. Give the features "
            "instead, or run extract-stats with --second-order."
        )
    size, arrays = archive.header.details["components"], archive.read("components", *columns)
    if arrays[0].max() >= size:
        raise SvtoolError(f"{archive.path} is damaged: it names components that its model lacks.")
    return size, arrays


def total_squares(archive: Archive) -> Floats:
    """S summed over the utterances: (components, dimension)."""
    from scipy.sparse import csc_array

    size, (components, squares) = _read(archive, "squares")
    rows = np.arange(len(components) + 1)
    return (
        csc_array((np.ones(len(components), np.float32), components, rows), (size, len(components)))
        @ squares
    )


def read_statistics(archive: Archive, second_order: bool = False) -> Statistics:
    size, (components, counts, *moments) = _read(
        archive, "counts", "sums", *["squares"] * second_order
    )
    stats = Statistics.zeros(
        archive.utterances.durations, (size, *archive.shapes["sums"]), second_order
    )
    visited = np.repeat(np.arange(len(archive)) * size, archive.lengths) + components
    stats.counts.reshape(-1)[visited] = counts
    for dense, rows in zip((stats.centred_sums, stats.centred_squares), moments, strict=False):
        assert dense is not None
        dense.reshape(-1, rows.shape[1])[visited] = rows
    return stats
