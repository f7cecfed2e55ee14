"""Vectors from a GMM-based model and an archive of features or statistics."""

from dataclasses import replace
from functools import partial

import numpy as np

from svtool.archives.fingerprints import extractor_fingerprint
from svtool.archives.header import Header
from svtool.archives.model_kinds import ALIGNING_MODEL
from svtool.archives.models import load_model
from svtool.archives.reader import Archive
from svtool.archives.writer import writing_archive
from svtool.arrays import groups_of
from svtool.embedders.options import VectorSettings
from svtool.models import kinds
from svtool.models.options import KindSettings
from svtool.paths import PathLike
from svtool.pipeline.options import Sharded
from svtool.pipeline.shards import as_shard, shard_of_archive, shard_rows
from svtool.pipeline.statistics import StatisticsReader, pool_speakers


def _shard_of_speakers(archive: Archive, header: Header, run: Sharded) -> tuple[Archive, Header]:
    """This shard's whole speakers, ordered by speaker, and its header."""
    table = archive.utterances
    _, labels = archive.speaker_labels()
    speakers = groups_of(labels)
    work = np.array([table.durations[rows].sum() + 1 for rows in speakers])
    rows = np.concatenate([np.empty(0, int), *speakers[shard_rows(run, work)]])
    return archive[rows], as_shard(header, run, table.ids)


def write_vectors(
    model: PathLike,
    feats: PathLike | Archive,
    output: PathLike,
    settings: VectorSettings,
    run: Sharded,
    by_speaker: bool = False,
) -> None:
    """Writes a vector for each utterance, or for each speaker.

    Args:
        model: A UBM, TVM, MFA, relevance or JFA model.
        feats: Features, or statistics from that model's alignment.
        output: The archive to write.
        settings: The kind of vector, and the pruning.
        run: The subset, the shard and the memory.
        by_speaker: Whether to pool each speaker's statistics into one vector.
    """
    model_file = load_model(model, ALIGNING_MODEL)
    kind_name = kinds.kind_name(type(model_file.model), settings)
    kind = settings.part(KindSettings, kind=kind_name)
    reader = StatisticsReader.open(model_file, feats, run.subset, settings.prune)
    header = model_file.header.derive(
        "vectors",
        run.record() | settings.record() | kind.record(),
        extractor=extractor_fingerprint(model_file.header.fingerprint, kind),
    )
    take_shard = _shard_of_speakers if by_speaker else shard_of_archive
    archive, header = take_shard(reader.archive, header, run)
    reader = replace(reader, archive=archive, second_order=kinds.KINDS[kind_name].second_order)
    working_bytes = kinds.working_bytes(model_file.model, kind_name)
    blocks = partial(reader.blocks, run.memory_bytes, working_bytes, "vectors")
    with writing_archive(output, header) as writer:
        writer.skipped.update(archive.skipped)
        for table, stats in pool_speakers(blocks) if by_speaker else blocks():
            writer.append(table, vectors=kinds.vectors_of(model_file.model, stats, kind))
