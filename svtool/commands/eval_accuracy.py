"""Print the accuracy of identification, and the confusions."""

from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.evaluation.options import Bootstrap
from svtool.options import option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class AccuracyOptions(Bootstrap):
    """Options of `eval-accuracy`."""

    top: int = option(5, "Give the top-k accuracy up to this k.", low=1)
    confusions: int = option(10, "List this many of the commonest confusions.", low=0)


@command(
    usage="RANKING UTT2SPK",
    example="exp/ranking data/probe/utt2spk",
)
def eval_accuracy(
    ranking: PathLike, labels: PathLike, options: AccuracyOptions = AccuracyOptions()
) -> dict[str, Any]:
    """The accuracy of closed-set identification, and its commonest confusions.

    Args:
        ranking: Each utterance's likeliest speakers, as `classify` writes them.
        labels: The true speakers: utt2spk, a data directory or an archive.
        options: The bootstrap, and how much to list.

    Returns:
        `accuracy` with its interval, `top_K_accuracy` for each K that the ranking allows, the
        numbers of `trials` and `speakers`, and the `confusions`.
    """
    from svtool.pipeline.classification import LabelledRanking

    labelled = LabelledRanking.read(ranking, labels)
    if options.bootstrap:
        result = labelled.accuracy_estimate(options).as_json("accuracy")
    else:
        result = {"accuracy": labelled.accuracy()}
    for top in range(2, min(options.top, labelled.depth) + 1):
        result[f"top_{top}_accuracy"] = labelled.accuracy(top)
    result["trials"] = len(labelled.true_speakers)
    result["speakers"] = len(set(labelled.true_speakers))
    result["confusions"] = [
        {"speaker": speaker, "taken_for": taken_for, "times": times}
        for (speaker, taken_for), times in labelled.confusions().most_common(options.confusions)
    ]
    return result
