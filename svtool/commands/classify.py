"""Rank a closed set of speakers for each utterance."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import ScoringOptions


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(ScoringOptions):
    """Options of `classify`."""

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
    """Writes a line for each utterance: its id, then the likeliest speakers, best first.

    Args:
        model: The back end. Unless it is an SVM that holds its speakers, they come from
            `options.enrol` or `options.enrol_map`.
        vectors: The utterances to classify, in the form that the model takes.
        ranking: The text file to write.
        options: Where the speakers come from, how many to write, and any score normalisation.
    """
    from svtool.corpus import lists
    from svtool.output import require_replaceable, write_text
    from svtool.pipeline.backend_loading import load_back_end
    from svtool.pipeline.outputs import ranking_kind

    require_replaceable(ranking, ranking_kind(options.top))
    best_speakers = load_back_end(model, options).rank(vectors, options.top)
    rows = ((utterance, *speakers) for utterance, speakers in best_speakers.items())
    write_text(ranking, ranking_kind(options.top), lists.format_rows(rows))
