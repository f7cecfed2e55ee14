"""Test whether one system is better than another."""

from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.evaluation.options import DetectionOptions
from svtool.options import option
from svtool.paths import PathLike

FEWEST_REPLICATES = 100


@dataclass(frozen=True, kw_only=True)
class CompareOptions(DetectionOptions):
    """Options of `compare`."""

    identification: bool = option(
        False, "The files are rankings from `classify`, and KEY gives the speakers."
    )

    def check(self) -> None:
        """Refuses a bootstrap too small to give a useful p-value."""
        costs = ("costs", "p_target", "c_miss", "c_fa", "normalise")
        self.refuse(costs, "the EER and the accuracy depend on no costs")
        if self.bootstrap < FEWEST_REPLICATES:
            raise SvtoolError(f"--bootstrap must be at least {FEWEST_REPLICATES} for a comparison.")


@command(
    usage="FIRST SECOND KEY",
    example="exp/plda.scores exp/cosine.scores data/eval/trials",
)
def compare(
    first: PathLike, second: PathLike, key: PathLike, options: CompareOptions = CompareOptions()
) -> dict[str, Any]:
    """Tests whether two systems differ, by a bootstrap and by Jiang and Leung's test.

    Args:
        first: One system's score file or, with `options.identification`, its ranking.
        second: The other system's.
        key: The labelled trial list or, with `options.identification`, the true speakers.
        options: The task and the bootstrap.

    Returns:
        The EER or accuracy of the `first` and `second` systems and their `difference`, each with
        an interval; the p-values of `bootstrap_over_speakers` and `paper_test`; and the `better`
        system's file, or None if the bootstrap finds no significant difference.
    """
    from svtool.evaluation.significance import compare_estimates

    if options.identification:
        from svtool.pipeline.classification import LabelledRanking

        first_ranking = LabelledRanking.read(first, key)
        second_ranking = LabelledRanking.read(second, key)
        first_accuracy = first_ranking.accuracy_estimate(options)
        second_accuracy = second_ranking.accuracy_estimate(options)
        utterances = len(first_ranking.true_speakers)
        result = compare_estimates("accuracy", first_accuracy, second_accuracy, utterances)
        better = second if first_accuracy.rate < second_accuracy.rate else first
    else:
        from svtool.pipeline.evaluation import Key

        labelled = Key.read(key, first)
        first_scores = labelled.scores(first)
        second_scores = labelled.scores(second)
        first_eer = labelled.eer_estimate(first_scores, options)
        second_eer = labelled.eer_estimate(second_scores, options)
        result = compare_estimates("eer", first_eer, second_eer, len(labelled.trials))
        better = first if first_eer.rate < second_eer.rate else second

    is_significant = result["bootstrap_over_speakers"]["significant"]
    result["better"] = str(better) if is_significant else None
    return result
