"""Compute a supervector or latent vector for each utterance."""

from dataclasses import dataclass, replace
from functools import partial

from svtool.commands.declaration import command
from svtool.models.options import KindSettings, Pruning
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Sharded


@dataclass(frozen=True, kw_only=True)
class VectorOptions(KindSettings, Pruning, Sharded):
    by_speaker: bool = option(False, "One vector for each speaker, from all its utterances as one.")


@command(
    usage="MODEL.h5 FEATS.h5 VECTORS.h5",
    writes="vectors",
    example="exp/tvm.h5 exp/eval.feats.h5 exp/eval.ivector.h5",
)
def extract_vectors(
    model: PathLike, feats: PathLike, vectors: PathLike, options: VectorOptions = VectorOptions()
) -> None:
    """Writes one vector for each utterance of the features or statistics."""
    import numpy as np

    from svtool.archives import hdf5
    from svtool.archives.model_kinds import ALIGNING_MODEL
    from svtool.archives.models import load_model
    from svtool.archives.writer import writing_archive
    from svtool.arrays import groups_of
    from svtool.models import kinds
    from svtool.pipeline.shards import as_shard, shard_of_archive, shard_rows
    from svtool.pipeline.statistics import StatisticsReader, pool_speakers

    given = load_model(model, ALIGNING_MODEL)
    kind = options.part(KindSettings, kind=kinds.kind_name(given.model, options))
    source = StatisticsReader.open(given, feats, options.subset, options.prune)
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
