"""Prior-weighted logistic calibration and fusion, with side information."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.errors import SvtoolError

# On standardised inputs, against a total weight of 1. It matters only where the classes part fully.
PENALTY = 1e-6


def shortness(enrol_seconds: Floats, test_seconds: Floats) -> Floats:
    """Side information from durations: like the variance of a score, it falls to 0 with length."""
    return 1 / (1 + enrol_seconds) + 1 / (1 + test_seconds)


def _design(scores: Floats, side: Floats) -> Floats:
    """Every product of [1, side information] and [1, scores]."""
    ones = np.ones((len(scores), 1))
    return (np.hstack([ones, side])[:, :, None] * np.hstack([ones, scores])[:, None]).reshape(
        len(scores), -1
    )


@dataclass(frozen=True)
class Calibration:
    """llr = [1, side information] weights [1, scores]ᵀ, so offset and scales follow the side information."""

    weights: Floats  # (1 + side information, 1 + systems)
    side_range: Floats  # (2, side information): beyond what was seen, the weights stop changing
    llr_range: Floats  # the least and greatest ratio that the calibration's trials bear out

    def __call__(self, scores: Floats, side: Floats) -> Floats:
        """`scores` are (..., systems), and `side` is (..., side information)."""
        weights = self.weights[0] + side.clip(*self.side_range) @ self.weights[1:]
        return weights[..., 0] + np.vecdot(weights[..., 1:], scores)

    def then(self, other: "Calibration") -> "Calibration":
        """This calibration followed by one of a single score with no side information."""
        weights = self.weights * other.weights[0, 1]
        weights[0, 0] += other.weights[0, 0]
        return Calibration(weights, self.side_range, other.llr_range)


def train_calibration(
    scores: Floats,
    targets: Flags,
    side: Floats | None = None,
    prior: float = 0.5,
    penalty: float = PENALTY,
) -> Calibration:
    from sklearn.linear_model import LogisticRegression

    if min(counts := (int(targets.sum()), int((~targets).sum()))) < 1:
        raise SvtoolError("Calibration needs both target and non-target trials.")
    side = np.empty((len(scores), 0)) if side is None else side
    design = _design(scores, side)[:, 1:]
    mean, deviation = design.mean(axis=0), design.std(axis=0)
    deviation[deviation <= 1e-9 * np.abs(mean)] = np.inf  # a constant column adds nothing
    design -= mean
    design /= deviation
    shares = np.where(targets, prior / counts[0], (1 - prior) / counts[1])
    fitted = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-8).fit(
        design, targets, shares
    )
    slopes = fitted.coef_[0] / deviation
    offset = fitted.intercept_[0] - slopes @ mean - np.log(prior / (1 - prior))
    llrs = design @ fitted.coef_[0] + offset + slopes @ mean
    # Beyond the most extreme trial of the other class, the data only show that the ratio is large.
    supported = [min(llrs[targets].min(), 0), max(llrs[~targets].max(), 0)]
    weights = np.append(offset, slopes).reshape(1 + side.shape[1], -1)
    return Calibration(weights, np.array([side.min(axis=0), side.max(axis=0)]), np.array(supported))
