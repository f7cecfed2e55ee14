"""The key of a verification test, and the metrics of a score file against it."""

import logging
import os
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svtool.archives.header import Header
from svtool.archives.scores import read_scores
from svtool.arrays import Flags, Floats
from svtool.corpus.trial_lists import read_trials
from svtool.corpus.trials import Trials, distinct_rows, scores_of
from svtool.evaluation.bootstrap import TrialSpeakers, detection_replicates, linked_speakers
from svtool.evaluation.detection import Roc
from svtool.evaluation.options import DetectionOptions
from svtool.evaluation.significance import Estimate, interval
from svtool.paths import PathLike
from svtool.pipeline import flattery

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Key:
    """A trial list with its labels, in which no trial is repeated.

    Attributes:
        path: The list's file, for messages.
        trials: The pairs of ids.
        targets: (trials,) whether each trial is of one speaker.
    """

    path: PathLike
    trials: Trials
    targets: Flags

    @classmethod
    def read(cls, path: PathLike, scores: PathLike) -> "Key":
        """Reads the labelled trials of a score file. A repeated trial is kept once, with a warning."""

        def scored_ids() -> list[str]:
            if not os.path.isfile(scores):  # a pipe can be read only once
                return []
            scored = read_scores(scores).trials
            return [*scored.enrol_ids, *scored.test_ids]

        trials = read_trials(path, labelled=True, known_ids=scored_ids)
        assert trials.targets is not None
        rows = distinct_rows(trials, trials.targets, path, "label")
        key = cls(path, trials[rows], trials.targets[rows])
        repeats = len(trials) - len(key.trials)
        if repeats:
            log.warning("%s repeats %d trials, which are counted once.", path, repeats)
        return key

    def scores(self, path: PathLike) -> Floats:
        """Reads each trial's score from a score file, by its ids: (trials,)."""
        header, scores = self.header_and_scores(path)
        for warning in flattery.warnings_of(flattery.marks_in(header)):
            log.warning("%s: %s", path, warning)
        return scores

    def header_and_scores(self, path: PathLike) -> tuple[Header, Floats]:
        """The same, with the file's header, for a caller that reports its marks itself."""
        header, scored_trials, scores = read_scores(path)
        return header, scores_of(self.trials, self.path, scored_trials, scores, path)

    @cached_property
    def speakers(self) -> TrialSpeakers:
        """The speakers of each trial, as the target trials imply them."""
        trials = self.trials
        # An id that stands on both sides must have one number.
        ids = np.array([*trials.enrol_ids, *trials.test_ids], object)
        _, numbers = np.unique(ids, return_inverse=True)
        enrol_numbers, test_numbers = np.split(numbers, [len(trials.enrol_ids)])
        return linked_speakers(enrol_numbers[trials.enrol], test_numbers[trials.test], self.targets)

    def replicates(self, scores: Floats, options: DetectionOptions) -> dict[str, Floats]:
        """Each metric of these scores on each resampling of the speakers: (replicates,)."""
        return detection_replicates(
            scores, self.targets, self.speakers, options, options.bootstrap, options.seed
        )

    def eer_estimate(self, scores: Floats, options: DetectionOptions) -> Estimate:
        """The EER of these scores, with its bootstrap replicates."""
        return Estimate(Roc.of(scores, self.targets).eer, self.replicates(scores, options)["eer"])

    def metrics(self, scores: Floats, options: DetectionOptions) -> dict[str, Any]:
        """Every metric of these scores, and the numbers of trials.

        Args:
            scores: (trials,) each trial's score.
            options: The costs. With a bootstrap, each metric also has a `NAME_interval`.
        """
        roc = Roc.of(scores, self.targets)
        metrics: dict[str, Any] = {
            "eer": roc.eer,
            "threshold": roc.eer_threshold,
            "min_dcf": roc.min_dcf(options),
            "min_dcf_threshold": roc.min_dcf_threshold(options),
            "act_dcf": roc.actual_dcf(options),
            "cllr": roc.cllr,
            "min_cllr": roc.min_cllr,
        }
        if options.bootstrap:
            for name, replicates in self.replicates(scores, options).items():
                metrics[f"{name}_interval"] = interval(replicates)
        return metrics | self._class_counts() | {"trials": len(scores)}

    def condition_metrics(
        self, scores: Floats, in_condition: Flags, options: DetectionOptions
    ) -> dict[str, Any]:
        """The EER, the minDCF and the numbers of trials in one condition.

        Args:
            scores: (trials,) the scores of all the trials.
            in_condition: (trials,) which of them to evaluate.
            options: As for `metrics`.

        Returns:
            The same keys for every condition. Metrics are None if it lacks a class of trials.
        """
        names = ["eer", "min_dcf"]
        if options.bootstrap:
            names += ["eer_interval", "min_dcf_interval"]
        key = Key(self.path, self.trials[in_condition].compact(), self.targets[in_condition])
        counts = key._class_counts()
        metrics = key.metrics(scores[in_condition], options) if all(counts.values()) else {}
        return {name: metrics.get(name) for name in names} | counts

    def _class_counts(self) -> dict[str, int]:
        targets = int(np.count_nonzero(self.targets))
        return {"targets": targets, "nontargets": len(self.targets) - targets}
