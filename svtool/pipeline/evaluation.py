"""eval-eer, plot-det and compare."""

import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svtool.archives.scores import read_scores
from svtool.arrays import Flags, Floats, Ints
from svtool.corpus.trials import Trials, distinct_rows, read_trials, scores_of
from svtool.evaluation import significance
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import DetectionOptions
from svtool.paths import PathLike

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
