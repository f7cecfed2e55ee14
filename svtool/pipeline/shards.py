"""Dividing a command's work into the parts that --shard names."""

from dataclasses import replace

import numpy as np

from svtool.archives.header import Header, fingerprint
from svtool.archives.reader import Archive
from svtool.arrays import Floats, Ints
from svtool.pipeline.options import Sharded

LEAST_TOTAL_WEIGHT = 1e-300  # so that weights of zero can be divided by their sum


def shard_edges(options: Sharded, weights: Floats) -> Ints:
    """Divides items into consecutive runs of about equal weight, one for each shard.

    Args:
        options: They give the number of shards, N.
        weights: The cost of each item, such as its duration.

    Returns:
        N + 1 positions: where each shard starts, and where the last ends.
    """
    _, shard_count = options.shard_of
    midpoints = np.cumsum(weights) - weights / 2  # an item goes to the shard that its middle is in
    shard_of_item = np.floor(midpoints * shard_count / max(weights.sum(), LEAST_TOTAL_WEIGHT))
    return np.searchsorted(shard_of_item.clip(max=shard_count - 1), np.arange(shard_count + 1))


def shard_rows(options: Sharded, weights: Floats) -> slice:
    """The items that the options' shard does, given each item's cost. Without --shard, all."""
    number, _ = options.shard_of
    edges = shard_edges(options, weights)
    return slice(int(edges[number - 1]), int(edges[number]))


def as_shard(header: Header, options: Sharded, *job_inputs: object) -> Header:
    """A header marked with its shard's number and job. Without --shard, the header as it is.

    Args:
        header: Of the output.
        options: They give the shard.
        job_inputs: What identifies the input of all shards together, such as its ids. Parts are
            joined only if they agree in these, their options and their lineage.
    """
    if options.shard is None:
        return header
    _, shard_count = options.shard_of
    job = fingerprint(header.options, header.lineage, shard_count, *job_inputs)
    return replace(header, details={**header.details, "shard": options.shard_of, "job": job})


def shard_of_archive(archive: Archive, header: Header, options: Sharded) -> tuple[Archive, Header]:
    """The utterances that the options' shard does, and `header` marked for its output.

    Only the first shard passes on the ids that the archive skipped, so the whole lists them once.
    """
    utterances = archive.utterances
    weights = utterances.durations if utterances.durations.all() else archive.lengths
    shard = archive[shard_rows(options, weights)]
    number, _ = options.shard_of
    if number == 1:
        shard = replace(shard, skipped=archive.skipped)
    return shard, as_shard(header, options, utterances.ids, utterances.durations)
