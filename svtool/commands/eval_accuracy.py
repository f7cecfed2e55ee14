"""Print the accuracy of identification, and the confusions."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.evaluation.options import Bootstrap
from svtool.options import option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class AccuracyOptions(Bootstrap):
    top: int = option(5, "Give the top-k accuracy up to this k.", low=1)
    confusions: int = option(10, "List this many of the commonest confusions.", low=0)


@command(
    usage="RANKING UTT2SPK",
    example="exp/ranking data/probe/utt2spk",
)
def eval_accuracy(
    ranking: PathLike, labels: PathLike, options: AccuracyOptions = AccuracyOptions()
) -> dict[str, Any]:
    """The share of utterances whose speaker is ranked first or in the first k, and the confusions."""
    from svtool.evaluation.significance import interval
    from svtool.pipeline.classification import Outcome

    outcome = Outcome.read(ranking, labels)
    result: dict[str, Any] = {"accuracy": float(outcome.correct().mean())}
    if options.bootstrap:
        result["accuracy_interval"] = interval(outcome.replicates(options))
    for top in range(2, min(options.top, *map(len, outcome.ranked)) + 1):
        result[f"top_{top}_accuracy"] = float(outcome.correct(top).mean())
    wrong = Counter(
        (a, b[0]) for a, b in zip(outcome.truth, outcome.ranked, strict=True) if a != b[0]
    )
    confusions = [
        {"speaker": a, "taken_for": b, "times": n}
        for (a, b), n in wrong.most_common(options.confusions)
    ]
    return result | {
        "trials": len(outcome.truth),
        "speakers": len(set(outcome.truth)),
        "confusions": confusions,
    }
