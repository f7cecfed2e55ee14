"""Test whether one system is better than another."""

from dataclasses import dataclass
from typing import Any

from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.evaluation.options import DetectionOptions
from svtool.options import option
from svtool.paths import PathLike


@dataclass(frozen=True, kw_only=True)
class CompareOptions(DetectionOptions):
    identification: bool = option(
        False, "The files are rankings from `classify`, and KEY gives the speakers."
    )

    def check(self) -> None:
        if self.bootstrap < 100:
            raise SvtoolError("--bootstrap must be at least 100 for a comparison.")


@command(
    usage="FIRST SECOND KEY",
    example="exp/plda.scores exp/cosine.scores data/eval/trials",
)
def compare(
    first: PathLike, second: PathLike, key: PathLike, options: CompareOptions = CompareOptions()
) -> dict[str, Any]:
    """Whether two systems differ on the same trials, by the paper's test and by a bootstrap."""
    from svtool.evaluation import significance
    from svtool.evaluation.detection import Roc
    from svtool.pipeline.evaluation import Key

    if options.identification:
        from svtool.pipeline.classification import Outcome

        name, outcomes = "accuracy", [Outcome.read(path, key) for path in (first, second)]
        rates, count = [float(o.correct().mean()) for o in outcomes], len(outcomes[0].truth)
        replicates = [outcome.replicates(options) for outcome in outcomes]
    else:
        name, labelled = "eer", Key.read(key)
        scores, count = [labelled.scores(path) for path in (first, second)], len(labelled.trials)
        rates = [Roc.of(own, labelled.targets).eer for own in scores]
        replicates = [labelled.replicates(own, options)["eer"] for own in scores]
    bootstrap = significance.paired_test(*replicates)
    better = (first, second)[(rates[0] < rates[1]) == options.identification]
    measured = zip(
        ("first", "second", "difference"),
        [*rates, rates[0] - rates[1]],
        [*replicates, replicates[0] - replicates[1]],
        strict=True,
    )
    return {
        **{
            title: {name: rate, f"{name}_interval": significance.interval(own)}
            for title, rate, own in measured
        },
        "bootstrap_over_speakers": bootstrap,
        "paper_test": significance.proportions_test(rates[0], rates[1], count) | {"trials": count},
        "better": str(better) if bootstrap["significant"] else None,
    }
