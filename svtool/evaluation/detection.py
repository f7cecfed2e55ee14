"""Error rates and costs of detection, from the convex hull of the ROC."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.optimize import isotonic_regression

from svtool.arrays import Flags, Floats
from svtool.errors import SvtoolError
from svtool.evaluation.options import Costs

# Keeps a division finite in a bin that has no trial of a class. That bin's weight is then zero.
SHARE_FLOOR = 1e-300


@dataclass(frozen=True)
class Roc:
    """A receiver operating characteristic, as the number of trials of each class in each bin.

    `Roc.of` makes a bin for each distinct score, so tied scores share one threshold.

    Attributes:
        scores: (bins,) the lowest score in each bin, ascending.
        targets: (bins,) how many target trials each bin holds.
        nontargets: (bins,) how many non-target trials each bin holds.
    """

    scores: Floats
    targets: Floats
    nontargets: Floats

    @classmethod
    def of(cls, scores: Floats, is_target: Flags) -> "Roc":
        """The ROC of some trials. Both arguments have the shape (trials,)."""
        if is_target.all() or not is_target.any():
            lacking = "non-target" if is_target.any() else "target"
            raise SvtoolError(f"There are no {lacking} trials, and error rates need both kinds.")
        distinct, counts = np.unique(scores, return_counts=True)
        target_bins = np.searchsorted(distinct, np.sort(scores[is_target]))  # sorted for speed
        targets = np.bincount(target_bins, minlength=len(distinct))
        return cls(distinct, targets.astype(float), (counts - targets).astype(float))

    @cached_property
    def hull(self) -> "Roc":
        """The convex hull: neighbouring bins, pooled until the share of targets rises throughout.

        This is the pool-adjacent-violators (PAV) algorithm.
        """
        counts = self.targets + self.nontargets
        occupied = np.flatnonzero(counts)  # a bootstrap replicate leaves some bins empty
        target_shares = self.targets[occupied] / counts[occupied]
        pools = isotonic_regression(target_shares, weights=counts[occupied])
        starts = occupied[pools.blocks[:-1]]
        return Roc(
            scores=self.scores[starts],
            targets=np.add.reduceat(self.targets, starts),
            nontargets=np.add.reduceat(self.nontargets, starts),
        )

    @cached_property
    def rates(self) -> tuple[Floats, Floats]:
        """The miss rates and the false-alarm rates, each (bins + 1,).

        The threshold lies below each bin in turn, and then above the last.
        """
        rejected_targets = np.concatenate([[0], np.cumsum(self.targets)])
        rejected_nontargets = np.concatenate([[0], np.cumsum(self.nontargets)])
        misses = rejected_targets / rejected_targets[-1]
        false_alarms = 1 - rejected_nontargets / rejected_nontargets[-1]
        return misses, false_alarms

    def threshold(self, index: int) -> float:
        """A score between bin `index` and the one below it. Scores at or above it are accepted."""
        if index == len(self.scores):
            return float(np.nextafter(self.scores[-1], np.inf))
        below = self.scores[max(index - 1, 0)]
        return float(below / 2 + self.scores[index] / 2)  # halved first, so as not to overflow

    @property
    def eer(self) -> float:
        """The equal error rate: where the hull has as high a miss rate as a false-alarm rate."""
        misses, false_alarms = self.hull.rates
        return float(np.interp(0, misses - false_alarms, misses))

    @property
    def eer_threshold(self) -> float:
        """The threshold at which the two error rates are closest."""
        misses, false_alarms = self.rates
        return self.threshold(int(np.abs(misses - false_alarms).argmin()))

    def min_dcf(self, costs: Costs) -> float:
        """The least detection cost that any threshold gives."""
        misses, false_alarms = self.hull.rates
        return float(costs.of(misses, false_alarms).min())

    def min_dcf_threshold(self, costs: Costs) -> float:
        """The threshold that gives the least detection cost."""
        misses, false_alarms = self.rates
        return self.threshold(int(costs.of(misses, false_alarms).argmin()))

    def actual_dcf(self, costs: Costs) -> float:
        """The cost of deciding as the scores say, if they are natural-log likelihood ratios."""
        misses, false_alarms = self.rates
        first_accepted = np.searchsorted(self.scores, costs.bayes_threshold)
        return float(costs.of(misses[first_accepted], false_alarms[first_accepted]))

    def cross_entropy(self, log_prior_odds: float) -> float:
        """The mean cost in bits of the posteriors, if the scores are natural-log likelihood ratios."""
        log_odds = self.scores + log_prior_odds
        target_loss = np.average(log_loss(log_odds), weights=self.targets)
        nontarget_loss = np.average(log_loss(-log_odds), weights=self.nontargets)
        prior = 1 / (1 + np.exp(-log_prior_odds))
        return float((prior * target_loss + (1 - prior) * nontarget_loss) / np.log(2))

    @property
    def cllr(self) -> float:
        """The logarithmic cost of the scores: their cross-entropy at even odds."""
        return self.cross_entropy(0)

    @property
    def recalibrated(self) -> "Roc":
        """The same trials after the best calibration that keeps the scores' order.

        That calibration gives each bin of the hull the ratio of its shares of the two classes.
        """
        hull = self.hull
        target_shares = np.maximum(hull.targets / hull.targets.sum(), SHARE_FLOOR)
        nontarget_shares = np.maximum(hull.nontargets / hull.nontargets.sum(), SHARE_FLOOR)
        return Roc(np.log(target_shares / nontarget_shares), hull.targets, hull.nontargets)

    @property
    def min_cllr(self) -> float:
        """Cllr after that calibration."""
        return self.recalibrated.cllr

    def rounded(self, decimals: int) -> "Roc":
        """The same trials in fewer bins."""
        scores, starts = np.unique(self.scores.round(decimals), return_index=True)
        targets, nontargets = np.add.reduceat([self.targets, self.nontargets], starts, axis=1)
        return Roc(scores, targets, nontargets)


def log_loss(llrs: Floats) -> Floats:
    """The loss in nats, log(1 + exp(−llr)), of each log-likelihood ratio for the true class.

    A non-target's ratio for its true class is the negative of its score.
    """
    return np.logaddexp(0, -llrs)
