"""extract-vectors."""

from dataclasses import replace

from svtool.archives import hdf5
from svtool.archives.models import load_model
from svtool.archives.writer import writing_archive
from svtool.models import kinds
from svtool.options.base import PathLike
from svtool.options.models import KindOptions, VectorOptions
from svtool.stages.base import shard_of_archive, stage
from svtool.stages.statistics import ALIGNING_MODELS, Source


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
    mine, header = shard_of_archive(source.archive, header, options)
    source = replace(source, archive=mine, second_order=kinds.KINDS[record["kind"]].second_order)
    with writing_archive(vectors, header) as writer:
        writer.skipped.update(mine.skipped)
        for table, stats in source.blocks(
            options.memory_bytes, kinds.working_bytes(given.model), "vectors"
        ):
            writer.append(table, vectors=kinds.vectors_of(given.model, stats, kind))
