"""Dividing a command's work into the parts that --shard names."""

from dataclasses import replace

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.reader import Archive
from svtool.arrays import Floats, Ints
from svtool.pipeline.options import Sharded


def shard_edges(options: Sharded, weights: Floats) -> Ints:
    """Where each shard starts, and the last ends: consecutive runs of equal total weight."""
    count = options.shard_of[1]
    shards = np.floor((np.cumsum(weights) - weights / 2) * count / max(weights.sum(), 1e-300))
    return np.searchsorted(shards.clip(max=count - 1), np.arange(count + 1))


def shard_rows(options: Sharded, weights: Floats) -> slice:
    index = options.shard_of[0]
    return slice(*shard_edges(options, weights)[index - 1 : index + 1].tolist())


def as_shard(header: Header, options: Sharded, *whole: object) -> Header:
    """Marks a part with its number and its job: what all parts were made from, and how."""
    if options.shard is None:
        return header
    job = hdf5.fingerprint(header.options, header.lineage, options.shard_of[1], *whole)
    return replace(header, details={**header.details, "shard": options.shard_of, "job": job})


def shard_of_archive(archive: Archive, header: Header, options: Sharded) -> tuple[Archive, Header]:
    """This shard's utterances, and its header. The first shard passes on what was skipped."""
    table = archive.utterances
    mine = archive[
        shard_rows(options, table.durations if table.durations.all() else archive.lengths)
    ]
    skipped = archive.skipped if options.shard_of[0] == 1 else {}
    return replace(mine, skipped=skipped), as_shard(header, options, table.ids, table.durations)
