"""Print the equal error rate and the detection cost."""

from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.evaluation.options import DetectionOptions, bootstrap_option
from svtool.options import input_file
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class EerOptions(DetectionOptions):
    """Options of `eval-eer`."""

    conditions: PathLike | None = input_file(
        "Also by the lines `enrol test condition ...` of this list."
    )
    genders: PathLike | None = input_file(
        "Also by the enrolment's gender, from a data directory or a list.", "DATA"
    )
    bootstrap: int = bootstrap_option(0)


@command(
    usage="SCORES [TRIALS]",
    example="exp/scores data/eval/trials --costs sre08",
)
def eval_eer(
    scores: PathLike, trials: PathLike | None = None, options: EerOptions = EerOptions()
) -> dict[str, Any]:
    """The equal error rate, the detection costs and Cllr of a score file.

    Args:
        scores: The score file. Scores of trials that are not in the list are ignored.
        trials: The labelled trial list. By default, the labels in the score file itself.
        options: The costs, the bootstrap, and the conditions to evaluate apart.

    Returns:
        The metrics (rates as fractions), their thresholds, the numbers of trials and the operating
        point. With `genders` or `conditions` among the options, `conditions` has a row for each.
        `warnings` says if the model had heard these speakers.
    """
    from svtool.corpus.conditions import by_condition, by_gender
    from svtool.pipeline import flattery
    from svtool.pipeline.evaluation import Key

    trials = trials or scores
    key = Key.read(trials, scores)
    conditions = {}
    if options.genders:
        conditions.update(by_gender(key.trials, trials, options.genders))
    if options.conditions:
        conditions.update(by_condition(key.trials, trials, options.conditions))

    header, trial_scores = key.header_and_scores(scores)
    result = key.metrics(trial_scores, options) | options.operating_point
    if conditions:
        result["conditions"] = [
            {"condition": name} | key.condition_metrics(trial_scores, in_condition, options)
            for name, in_condition in conditions.items()
        ]
    if warnings := flattery.warnings_of(flattery.marks_in(header)):
        result["warnings"] = warnings
    return result
