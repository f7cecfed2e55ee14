"""Rank a closed set of speakers for each utterance."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(ScoringOptions):
    top: int = option(5, "Speakers to write for each utterance.", low=1)


@command(
    usage="MODEL.h5 VECTORS.h5 RANKING",
    writes="ranking",
    example="exp/plda.h5 exp/probe.h5 exp/ranking --enrol exp/enrol.h5",
)
def classify(
    model: PathLike,
    vectors: PathLike,
    ranking: PathLike,
    options: ClassifyOptions = ClassifyOptions(),
) -> None:
    """Writes a line for each utterance: its id, then the likeliest speakers, best first."""
    from svtool.backend.scoring import best_models
    from svtool.corpus import lists
    from svtool.output import write_text
    from svtool.pipeline.sides import ScoringJob

    sides = ScoringJob.open(model, vectors, options)
    names, pool, groups = sides.speakers()
    best = best_models(
        sides.scorer(), pool, groups, sides.test.pool, options.top, options.memory_bytes
    )[0]
    write_text(
        ranking,
        lists.format_rows(
            (name, *names[row]) for name, row in zip(sides.test.table.ids, best, strict=True)
        ),
    )
