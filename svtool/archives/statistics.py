"""Baum-Welch statistics in archives.

In memory, every utterance has a row for every component. An archive keeps a row only for the
components that the utterance visited, and the column `components` says which they are.
"""

import numpy as np

from svtool.archives.reader import Archive
from svtool.archives.utterances import Utterances
from svtool.archives.writer import ArchiveWriter
from svtool.arrays import Floats
from svtool.compute.devices import to_host
from svtool.errors import SvtoolError
from svtool.models.statistics import Statistics


def append_statistics(writer: ArchiveWriter, utterances: Utterances, stats: Statistics) -> None:
    """Adds these utterances' statistics to an archive, with the second order if they have it."""
    model_size = stats.counts.shape[1]
    writer.header.details["components"] = model_size
    visited = np.flatnonzero(stats.counts)  # positions among all (utterance, component) pairs
    columns = {
        "components": visited % model_size,
        "counts": stats.counts.take(visited),
        "sums": _as_rows(stats.centred_sums).take(visited, axis=0),
    }
    if stats.centred_squares is not None:
        columns["squares"] = _as_rows(stats.centred_squares).take(visited, axis=0)
    lengths = np.count_nonzero(stats.counts, axis=1)
    writer.append(utterances, to_host(lengths), **to_host(columns))


def read_statistics(archive: Archive, second_order: bool = False) -> Statistics:
    """The statistics of an archive's utterances, with zeros for the components not visited."""
    names = ["counts", "sums", "squares"] if second_order else ["counts", "sums"]
    columns = _read_columns(archive, names)
    model_size = archive.header.details["components"]
    means_shape = (model_size, *archive.shapes["sums"])
    stats = Statistics.zeros(
        archive.utterances.durations, means_shape, second_order, columns["counts"]
    )

    utterance_starts = np.repeat(np.arange(len(archive)) * model_size, archive.lengths)
    visited = utterance_starts + columns["components"]
    stats.counts.reshape(-1)[visited] = columns["counts"]
    _as_rows(stats.centred_sums)[visited] = columns["sums"]
    if second_order:
        _as_rows(stats.squares)[visited] = columns["squares"]
    return stats


def total_squares(archive: Archive) -> Floats:
    """The second-order statistics S, summed over the utterances: (components, dimension)."""
    from scipy.sparse import csc_array

    columns = _read_columns(archive, ["squares"])
    components = columns["components"]
    row_count = len(components)
    # A matrix of (components, rows) with a single 1 in each column, at that row's component.
    membership = csc_array(
        (np.ones(row_count, np.float32), components, np.arange(row_count + 1)),
        shape=(archive.header.details["components"], row_count),
    )
    return membership @ columns["squares"]


def _as_rows(moments: Floats) -> Floats:
    """(utterances, components, dimension) seen as (utterances × components, dimension)."""
    return moments.reshape(-1, moments.shape[2])


def _read_columns(archive: Archive, names: list[str]) -> dict[str, np.ndarray]:
    """The named columns and `components`."""
    if not set(names) <= set(archive.shapes):
        raise SvtoolError(
            f"{archive.path} has no second-order statistics, which this needs. Give the features "
            "instead, or run extract-stats with --second-order."
        )
    names = ["components", *names]
    columns = dict(zip(names, archive.read(*names), strict=True))
    if columns["components"].max() >= archive.header.details["components"]:
        raise SvtoolError(f"{archive.path} is damaged: it names components that its model lacks.")
    return columns
