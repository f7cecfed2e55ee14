"""Align frames once; the statistics then stand in for the features."""

from dataclasses import dataclass, replace

from svtool.commands.declaration import command
from svtool.models.options import Pruning
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import Sharded


@dataclass(frozen=True, kw_only=True)
class StatsOptions(Pruning, Sharded):
    second_order: bool = option(
        True, "Also store the sums of squares, which adapted variances and the TVM's Ψ need."
    )


@command(
    usage="MODEL.h5 FEATS.h5 STATS.h5",
    writes="stats",
    example="exp/ubm.h5 exp/train.feats.h5 exp/train.stats.h5",
)
def extract_stats(
    model: PathLike, feats: PathLike, stats: PathLike, options: StatsOptions = StatsOptions()
) -> None:
    """Aligns the frames once, and stores what every kind of vector is made from."""
    from svtool.archives.model_kinds import ALIGNING_MODEL
    from svtool.archives.models import load_model
    from svtool.archives.statistics import append_statistics
    from svtool.archives.writer import writing_archive
    from svtool.compute.threads import write_behind
    from svtool.pipeline.shards import shard_of_archive
    from svtool.pipeline.statistics import StatisticsReader

    given = load_model(model, ALIGNING_MODEL)
    source = StatisticsReader.open(given, feats, options.subset, options.prune)
    source.archive.header.require_kind(feats, ["features"])
    header = source.archive.header.derive(
        "stats", options.record(), aligner=given.header.lineage["aligner"]
    )
    mine, header = shard_of_archive(source.archive, header, options)
    source = replace(source, archive=mine, second_order=options.second_order)
    with writing_archive(stats, header) as writer:
        writer.skipped.update(mine.skipped)
        blocks = source.blocks(options.memory_bytes, label="statistics")
        write_behind(lambda item: append_statistics(writer, *item), blocks)
