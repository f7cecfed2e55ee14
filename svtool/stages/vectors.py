"""extract-vectors and join-vectors."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from svtool.archives import hdf5
from svtool.archives.hdf5 import Header
from svtool.archives.models import load_model
from svtool.archives.writer import writing_archive
from svtool.arrays import groups_of, slices
from svtool.backend.transforms import unit_length
from svtool.errors import SvtoolError, examples
from svtool.models import kinds
from svtool.options.base import PathLike
from svtool.options.models import JoinOptions, KindOptions, VectorOptions
from svtool.stages.base import as_shard, open_subset, shard_of_archive, shard_rows, stage
from svtool.stages.statistics import ALIGNING_MODELS, Source, pool_speakers


@stage(writes="vectors")
def extract_vectors(
    model: PathLike, feats: PathLike, vectors: PathLike, options: VectorOptions = VectorOptions()
) -> None:
    """Writes one vector for each utterance of the features or statistics."""
    given = load_model(model, *ALIGNING_MODELS)
    kind = options.part(KindOptions, kind=kinds.kind_name(given.model, options))
    source = Source.open(given, feats, options.subset, options.prune)
    extractor = hdf5.fingerprint(given.header.fingerprint, kind.record())
    record = {**options.record(), **kind.record()}
    header = given.header.derive("vectors", record, extractor=extractor)
    if options.by_speaker:
        groups, table = groups_of(source.archive.speaker_labels()[1]), source.archive.utterances
        own = groups[
            shard_rows(options, np.array([table.durations[group].sum() + 1 for group in groups]))
        ]
        mine, header = (
            source.archive[np.concatenate([groups[0][:0], *own])],
            as_shard(header, options, table.ids),
        )
    else:
        mine, header = shard_of_archive(source.archive, header, options)
    source = replace(source, archive=mine, second_order=kinds.KINDS[record["kind"]].second_order)
    size = kinds.working_bytes(given.model, record["kind"])
    blocks = partial(source.blocks, options.memory_bytes, size, "vectors")
    with writing_archive(vectors, header) as writer:
        writer.skipped.update(mine.skipped)
        for table, stats in pool_speakers(blocks) if options.by_speaker else blocks():
            writer.append(table, vectors=kinds.vectors_of(given.model, stats, kind))


@stage(writes="joined")
def join_vectors(
    vectors: Sequence[PathLike], joined: PathLike, options: JoinOptions = JoinOptions()
) -> None:
    """Lays the vectors that several models give for each utterance end to end."""
    first, *_ = archives = [open_subset(path, options.subset, "vectors") for path in vectors]
    for other in archives:
        if odd := set(first.utterances.ids) ^ set(other.utterances.ids):
            raise SvtoolError(
                f"{first.path} and {other.path} differ in {len(odd)} utterances "
                f"({examples(sorted(odd))}). Name the ones to join with --subset."
            )
    extractor = hdf5.fingerprint([a.header.lineage for a in archives], options.length_norm)
    size = sum(archive.row_bytes for archive in archives)
    with writing_archive(
        joined, Header("vectors", options.record(), lineage={"extractor": extractor})
    ) as writer:
        for rows in slices(len(first), max(1, options.memory_bytes // 16 // size)):
            parts = [archive[rows].vectors() for archive in archives]
            writer.append(
                first.utterances[rows],
                vectors=np.hstack([unit_length(p) if options.length_norm else p for p in parts]),
            )
