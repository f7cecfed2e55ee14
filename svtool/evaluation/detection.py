"""Error rates and costs of detection, from the convex hull of the ROC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from svtool.arrays import Flags, Floats
from svtool.errors import SvtoolError
from svtool.evaluation.options import Costs


def _rates(targets: Floats, nontargets: Floats) -> tuple[Floats, Floats]:
    """Miss and false-alarm rates with the threshold below each bin, and above the last."""
    misses, rejections = (np.concatenate([[0], np.cumsum(bins)]) for bins in (targets, nontargets))
    return misses / misses[-1], 1 - rejections / rejections[-1]


@dataclass(frozen=True)
class Roc:
    """How many trials of each class have each distinct score. Ties share one threshold."""

    scores: Floats  # ascending
    targets: Floats
    nontargets: Floats

    @classmethod
    def of(cls, scores: Floats, is_target: Flags) -> "Roc":
        if is_target.all() or not is_target.any():
            lacking = "non-target" if is_target.any() else "target"
            raise SvtoolError(f"There are no {lacking} trials, and error rates need both kinds.")
        distinct, counts = np.unique(scores, return_counts=True)
        targets = np.bincount(
            np.searchsorted(distinct, np.sort(scores[is_target])), minlength=len(distinct)
        )
        return cls(distinct, targets.astype(float), (counts - targets).astype(float))

    @cached_property
    def hull(self) -> "Roc":
        """Bins pooled until the share of targets rises with the score; each keeps its lowest."""
        counts = self.targets + self.nontargets
        used = np.flatnonzero(counts)
        starts = used[
            isotonic_regression(self.targets[used] / counts[used], weights=counts[used]).blocks[:-1]
        ]
        pooled = (np.add.reduceat(bins, starts) for bins in (self.targets, self.nontargets))
        return Roc(self.scores[starts], *pooled)

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        return _rates(self.targets, self.nontargets)

    def threshold(self, index: int) -> float:
        """A score between bin `index` and the one below it. Scores at or above it are accepted."""
        if index == len(self.scores):
            return float(np.nextafter(self.scores[-1], np.inf))
        return float(self.scores[max(index - 1, 0)] / 2 + self.scores[index] / 2)

    @property
    def eer(self) -> float:
        misses, false_alarms = self.hull.rates
        return float(np.interp(0, misses - false_alarms, misses))

    @property
    def eer_threshold(self) -> float:
        misses, false_alarms = self.rates
        return self.threshold(int(np.abs(misses - false_alarms).argmin()))

    def min_dcf(self, costs: Costs) -> float:
        return float(costs.of(*self.hull.rates).min())

    def min_dcf_threshold(self, costs: Costs) -> float:
        return self.threshold(int(costs.of(*self.rates).argmin()))

    def actual_dcf(self, costs: Costs) -> float:
        """The cost of deciding as the scores say, if they are natural-log likelihood ratios."""
        at = np.searchsorted(self.scores, costs.bayes_threshold)
        return float(costs.of(*(rates[at] for rates in self.rates)))

    @property
    def cllr(self) -> float:
        """The logarithmic cost of the scores as likelihood ratios, in bits."""
        penalties = (np.logaddexp(0, sign * self.scores) for sign in (-1, 1))
        return _bits(self.targets, self.nontargets, *penalties)

    @property
    def min_cllr(self) -> float:
        """The same after the best calibration that keeps the scores' order."""
        targets, nontargets = (
            bins / bins.sum() for bins in (self.hull.targets, self.hull.nontargets)
        )
        penalties = (
            np.log((targets + nontargets) / np.maximum(own, 1e-300))
            for own in (targets, nontargets)
        )
        return _bits(targets, nontargets, *penalties)


def _bits(
    targets: Floats, nontargets: Floats, target_costs: Floats, nontarget_costs: Floats
) -> float:
    nats = np.average(target_costs, weights=targets) + np.average(
        nontarget_costs, weights=nontargets
    )
    return float(nats / 2 / np.log(2))
