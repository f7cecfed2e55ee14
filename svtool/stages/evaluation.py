"""eval-eer, plot-det and compare."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from svtool.archives.scores import read_scores
from svtool.arrays import Flags, Floats, Ints
from svtool.corpus.conditions import by_condition, by_gender
from svtool.corpus.trials import Trials, distinct_rows, read_trials, scores_of
from svtool.errors import SvtoolError
from svtool.evaluation import significance
from svtool.evaluation.detection import Roc
from svtool.options.base import PathLike
from svtool.options.evaluation import CompareOptions, DetectionOptions, DetOptions, EerOptions
from svtool.output import write_bytes
from svtool.stages.base import stage

log = logging.getLogger(__name__)

BY_CONDITION = ("eer", "eer_interval", "min_dcf", "min_dcf_interval", "targets", "nontargets")


@dataclass(frozen=True)
class Key:
    """Labelled trials."""

    path: PathLike
    trials: Trials
    targets: Flags

    @classmethod
    def read(cls, path: PathLike) -> "Key":
        trials = read_trials(path, labelled=True)
        assert trials.targets is not None
        rows = distinct_rows(trials, trials.targets, path, "label")
        if not isinstance(rows, slice):
            log.warning(
                "%s repeats %d trials, which are counted once.", path, len(trials) - len(rows)
            )
        return cls(path, trials[rows], trials.targets[rows])

    def scores(self, path: PathLike) -> Floats:
        return scores_of(self.trials, self.path, *read_scores(path)[1:], path)

    @cached_property
    def speakers(self) -> tuple[Ints, Ints]:
        trials = self.trials
        codes = np.unique(
            np.array([*trials.enrol_ids, *trials.test_ids], object), return_inverse=True
        )[1]
        sides = codes[trials.enrol], codes[len(trials.enrol_ids) + trials.test]
        return significance.linked_speakers(*sides, self.targets)

    def replicates(self, scores: Floats, options: DetectionOptions) -> dict[str, Floats]:
        draws = options.bootstrap, options.seed
        return significance.detection_replicates(
            scores, self.targets, self.speakers, options, *draws
        )

    def metrics(self, scores: Floats, options: DetectionOptions) -> dict[str, Any]:
        roc = Roc.of(scores, self.targets)
        result: dict[str, Any] = {"eer": roc.eer, "threshold": roc.eer_threshold}
        result |= {
            "min_dcf": roc.min_dcf(options),
            "min_dcf_threshold": roc.min_dcf_threshold(options),
        }
        result |= {"act_dcf": roc.actual_dcf(options), "cllr": roc.cllr, "min_cllr": roc.min_cllr}
        if options.bootstrap:
            replicates = self.replicates(scores, options).items()
            result |= {
                f"{name}_interval": significance.interval(values) for name, values in replicates
            }
        return result | {
            "targets": int(roc.targets.sum()),
            "nontargets": int(roc.nontargets.sum()),
            "trials": len(scores),
        }


@stage()
def eval_eer(
    scores: PathLike, trials: PathLike, options: EerOptions = EerOptions()
) -> dict[str, Any]:
    """The equal error rate and the least detection cost, with their thresholds."""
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


@stage(writes="plot")
def plot_det(
    scores: Sequence[PathLike], trials: PathLike, plot: PathLike, options: DetOptions = DetOptions()
) -> None:
    """Draws the DET curves of several systems, as PNG, PDF or SVG by the output's name."""
    from svtool.evaluation.det import draw_det
    from svtool.evaluation.plotting import encoded, new_figure

    if (file_format := Path(plot).suffix[1:].lower()) not in ("png", "pdf", "svg"):
        raise SvtoolError(f"The plot's name must end in .png, .pdf or .svg; {plot} does not.")
    if len(set(names := options.label or list(map(str, scores)))) != len(scores):
        raise SvtoolError("Each score file needs a --label of its own.")
    key, figure = Key.read(trials), new_figure(width=6.4, height=6.4)
    curves = {
        name: Roc.of(key.scores(path), key.targets)
        for name, path in zip(names, scores, strict=True)
    }
    draw_det(figure.axes[0], curves, options)
    write_bytes(plot, encoded(figure, file_format))


@stage()
def compare(
    first: PathLike, second: PathLike, key: PathLike, options: CompareOptions = CompareOptions()
) -> dict[str, Any]:
    """Whether two systems differ on the same trials, by the paper's test and by a bootstrap."""
    if options.identification:
        from svtool.stages.classification import Outcome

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
