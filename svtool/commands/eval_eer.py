"""Print the equal error rate and the detection cost."""

from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.evaluation.options import DetectionOptions
from svtool.options import input_file, option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class EerOptions(DetectionOptions):
    conditions: PathLike | None = input_file(
        "Also by the lines `enrol test condition ...` of this list."
    )
    genders: PathLike | None = input_file(
        "Also by the enrolment's gender, from a data directory or a list.", "DATA"
    )
    bootstrap: int = option(
        0, "Resamplings of the speakers, for 95 % intervals.", low=0, high=10**6, metavar="N"
    )


@command(
    usage="SCORES TRIALS",
    example="exp/scores data/eval/trials --costs sre08",
)
def eval_eer(
    scores: PathLike, trials: PathLike, options: EerOptions = EerOptions()
) -> dict[str, Any]:
    """The equal error rate and the least detection cost, with their thresholds."""
    from svtool.arrays import Flags
    from svtool.corpus.conditions import by_condition, by_gender
    from svtool.pipeline.evaluation import BY_CONDITION, Key

    key = Key.read(trials)
    groups: dict[str, Flags] = {}
    if options.genders:
        groups |= by_gender(key.trials, trials, options.genders)
    if options.conditions:
        groups |= by_condition(key.trials, trials, options.conditions)
    values, rows = key.scores(scores), []
    result = key.metrics(values, options) | options.operating_point
    for name, chosen in groups.items():
        part = Key(trials, key.trials[chosen].compact(), key.targets[chosen])
        counts = {"targets": int(part.targets.sum()), "nontargets": int((~part.targets).sum())}
        found = part.metrics(values[chosen], options) if all(counts.values()) else counts
        rows.append({"condition": name, **{k: found.get(k) for k in result if k in BY_CONDITION}})
    return result | {"conditions": rows} if rows else result
