"""Align frames once; the statistics then stand in for the features."""

from dataclasses import dataclass, replace

from svtool.commands.declaration import command
from svtool.compute.options import DeviceOptions
from svtool.models.options import Pruning
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Sharded


@dataclass(frozen=True, kw_only=True)
class StatsOptions(Pruning, DeviceOptions, Sharded):
    """Options of `extract-stats`."""

    second_order: bool = option(
        True, "Also store the sums of squares, which adapted variances and the TVM's Ψ need."
    )


@command(
    usage="MODEL.h5 FEATS.h5 STATS.h5",
    writes="stats",
    makes="stats",
    example="exp/ubm.h5 exp/train.feats.h5 exp/train.stats.h5",
)
def extract_stats(
    model: PathLike, feats: PathLike, stats: PathLike, options: StatsOptions = StatsOptions()
) -> None:
    """Aligns the frames once, and stores the statistics that every kind of vector is made from.

    Args:
        model: The file of a UBM, of an MFA, or of a model that holds a UBM.
        feats: The features archive to align.
        stats: The statistics archive to write.
        options: Which utterances, how posteriors are pruned, and whether squares are stored.
    """
    from svtool.archives.model_kinds import ALIGNING_MODEL
    from svtool.archives.models import load_model
    from svtool.archives.statistics import append_statistics
    from svtool.archives.writer import writing_archive
    from svtool.compute.threads import write_behind
    from svtool.pipeline.shards import shard_of_archive
    from svtool.pipeline.statistics import StatisticsBlock, StatisticsReader

    model_file = load_model(model, ALIGNING_MODEL)
    if model_file.header.kind == "mfa":
        options.refuse(["device"], "an MFA aligns only on the processor")
    reader = StatisticsReader.open(model_file, feats, options.subset, options.prune, options.device)
    features = reader.archive
    features.header.require_kind(feats, ["features"])
    aligner_fingerprint = model_file.header.lineage["aligner"]
    header = features.header.derive("stats", options.record(), aligner=aligner_fingerprint)
    shard, header = shard_of_archive(features, header, options)
    reader = replace(reader, archive=shard, second_order=options.second_order)

    with writing_archive(stats, header) as writer:

        def write(block: StatisticsBlock) -> None:
            utterances, statistics = block
            append_statistics(writer, utterances, statistics)

        writer.skipped.update(shard.skipped)
        write_behind(write, reader.blocks(options.memory_bytes, label="statistics"))
