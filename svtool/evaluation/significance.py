"""How sure an error rate is, and whether two of them differ."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from svtool.arrays import Floats
from svtool.evaluation.options import Rate

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """An error rate or an accuracy, with its bootstrap replicates.

    Attributes:
        rate: The rate on all the trials.
        replicates: (replicates,) the rate on each resampling of the speakers, or NaN.
    """

    rate: float
    replicates: Floats

    def as_json(self, metric: str) -> dict[str, Any]:
        """The rate and its interval, under the keys `metric` and `metric_interval`."""
        return {metric: self.rate, f"{metric}_interval": interval(self.replicates)}


def interval(replicates: Floats) -> list[float]:
    """The two ends of the 95 % percentile interval of bootstrap replicates. NaNs are left out."""
    return np.nanquantile(replicates, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()


def paired_test(first: Floats, second: Floats) -> dict[str, Any]:
    """A two-sided bootstrap test of whether two systems differ.

    Args:
        first: (replicates,) one system's rate on each replicate.
        second: (replicates,) the other's, on the same replicates.

    Returns:
        `p_value`, and whether it is `significant`.
    """
    differences = first - second
    differences = differences[np.isfinite(differences)]
    rarer_sign_count = min(np.sum(differences <= 0), np.sum(differences >= 0))
    # Adding one to each count keeps a finite number of replicates from giving p = 0.
    p_value = float(2 * (rarer_sign_count + 1) / (len(differences) + 1))
    return _verdict(min(1.0, p_value))


def proportions_test(first: float, second: float, trials: int) -> dict[str, Any]:
    """A two-sided z-test of whether two rates differ (Jiang and Leung, §V-E).

    It takes every trial to be independent of the others, though trials share speakers.

    Returns:
        `p_value`, and whether it is `significant`.
    """
    standard_error = np.sqrt((first * (1 - first) + second * (1 - second)) / trials)
    if standard_error == 0:  # each rate is 0 or 1
        return _verdict(1.0 if first == second else 0.0)
    return _verdict(2 * NormalDist().cdf(-abs(first - second) / standard_error))


def _verdict(p_value: float) -> dict[str, Any]:
    return {"p_value": p_value, "significant": bool(p_value < 1 - CONFIDENCE)}


def least_significant_difference(baseline: Rate, trials: int) -> Rate:
    """The least rise in an error rate that `proportions_test` finds significant.

    This is the curve of Jiang and Leung's Fig. 11. With e the baseline, and k the squared critical
    value over the number of trials, it is the positive root d of

        d² = k (e (1 − e) + (e + d) (1 − e − d)).
    """
    k = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) ** 2 / trials
    linear_term = k * (1 - 2 * baseline)
    discriminant = linear_term**2 + 8 * k * (1 + k) * baseline * (1 - baseline)
    return (linear_term + np.sqrt(discriminant)) / (2 * (1 + k))


def compare_estimates(
    metric: str, first: Estimate, second: Estimate, trials: int
) -> dict[str, Any]:
    """Two systems' rates and their difference, with intervals, and both tests of the difference.

    Args:
        metric: The name of the rate, such as `eer`.
        first: One system's rate.
        second: The other's, on the same trials and replicates.
        trials: How many trials there are.
    """
    difference = Estimate(first.rate - second.rate, first.replicates - second.replicates)
    return {
        "first": first.as_json(metric),
        "second": second.as_json(metric),
        "difference": difference.as_json(metric),
        "bootstrap_over_speakers": paired_test(first.replicates, second.replicates),
        "paper_test": proportions_test(first.rate, second.rate, trials) | {"trials": trials},
    }
