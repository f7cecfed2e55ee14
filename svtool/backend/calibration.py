"""Calibration and fusion: from one system's scores, or several's, to log-likelihood ratios.

The map is fitted by prior-weighted logistic regression, as in Brümmer et al., "Fusion of
heterogeneous speaker recognition systems in the STBU submission for the NIST speaker recognition
evaluation 2006", 2007. It may depend on side information about each trial. For durations as side
information, see Mandasari et al., "Quality measure functions for calibration of speaker
recognition systems in various duration conditions", 2013.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Flags, Floats
from svtool.errors import SvtoolError

# On standardised inputs, against a total weight of 1. It matters only where the classes part fully.
PENALTY = 1e-6
CONSTANT_TOLERANCE = 1e-9  # an input whose deviation is no more of its size is a constant
SOLVER_TOLERANCE = 1e-8


def shortness(enrol_seconds: Floats, test_seconds: Floats) -> Floats:
    """Side information from the seconds of speech on each side of a trial.

    Like the variance of a score, it falls to 0 as both sides grow long.
    """
    return 1 / (1 + enrol_seconds) + 1 / (1 + test_seconds)


@dataclass(frozen=True)
class Calibration:
    """A map from scores to natural-log likelihood ratios.

        llr = [1, side information] weights [1, scores]ᵀ

    So the offset, and each system's scale, are linear in the side information.

    Attributes:
        weights: (1 + side measures, 1 + systems). Column 0 gives the offset, and the others the
            scales. Row 0 is their constant part, and the others their slopes.
        side_range: The least and the greatest value of each measure in training, to which side
            information is clipped: (2, side measures).
        llr_range: The least and the greatest ratio that the training trials bear out: (2,).
    """

    weights: Floats
    side_range: Floats
    llr_range: Floats

    @property
    def systems(self) -> int:
        """How many scores it takes for each trial."""
        return self.weights.shape[1] - 1

    @property
    def side_measures(self) -> int:
        """How many numbers of side information it takes for each trial."""
        return self.weights.shape[0] - 1

    def __call__(self, scores: Floats, side: Floats) -> Floats:
        """The log-likelihood ratio of each trial.

        Args:
            scores: (..., systems).
            side: The side information: (..., side measures).
        """
        least, greatest = self.side_range
        trial_weights = self.weights[0] + side.clip(least, greatest) @ self.weights[1:]
        offsets = trial_weights[..., 0]
        scales = trial_weights[..., 1:]
        return offsets + np.vecdot(scales, scores)

    def bounded(self, llrs: Floats) -> Floats:
        """The ratios, held within what the training trials bear out."""
        least, greatest = self.llr_range
        return llrs.clip(least, greatest)

    def of_ratios(self, llrs: Floats) -> Floats:
        """The map of a calibration that takes one score and no side information."""
        offset, scale = self.weights[0]
        return offset + scale * llrs


def _regression_inputs(scores: Floats, side: Floats) -> Floats:
    """What each weight but the first multiplies, in the weights' order: (trials, weights - 1)."""
    ones = np.ones((len(scores), 1))
    side_terms = np.hstack([ones, side])
    score_terms = np.hstack([ones, scores])
    products = side_terms[:, :, None] * score_terms[:, None]
    # The first product is the constant 1, for which the regression has its intercept.
    return products.reshape(len(scores), -1)[:, 1:]


def _log_one_plus_exp(values: Floats) -> Floats:
    """Faster than `np.logaddexp`, which is not vectorised."""
    return np.maximum(values, 0) + np.log1p(np.exp(-np.abs(values)))


def _logistic_regression(
    inputs: Floats, targets: Flags, weights: Floats, penalty: float
) -> tuple[float, Floats]:
    """The intercept and the slopes that minimise the weighted log loss plus penalty |slopes|² / 2."""
    from scipy.optimize import minimize
    from scipy.special import expit

    design = np.column_stack([np.ones(len(inputs)), inputs])
    penalties = np.append(0, np.full(inputs.shape[1], penalty))
    signs = np.where(targets, 1.0, -1.0)

    def loss_and_gradient(coefficients: Floats) -> tuple[float, Floats]:
        margins = signs * (design @ coefficients)
        loss = weights @ _log_one_plus_exp(-margins) + penalties @ coefficients**2 / 2
        return loss, penalties * coefficients - (weights * signs * expit(-margins)) @ design

    def hessian(coefficients: Floats) -> Floats:
        posteriors = expit(design @ coefficients)
        return (design.T * (weights * posteriors * (1 - posteriors))) @ design + np.diag(penalties)

    start, options = np.zeros(len(penalties)), {"gtol": SOLVER_TOLERANCE}
    fitted = minimize(
        loss_and_gradient, start, method="trust-exact", jac=True, hess=hessian, options=options
    ).x
    return fitted[0], fitted[1:]


def _supported_range(llrs: Floats, targets: Flags) -> Floats:
    """From the lowest ratio of a target to the highest of a non-target, and including 0.

    Beyond those, the trials are all of one class, and show only that the ratio is extreme. Nor can
    n trials of a class show that something happens to it less than once in n times.
    """
    lowest = max(llrs[targets].min(), -np.log(targets.sum()))
    highest = min(llrs[~targets].max(), np.log((~targets).sum()))
    return np.array([min(lowest, 0), max(highest, 0)])


def train_calibration(
    scores: Floats,
    targets: Flags,
    side: Floats | None = None,
    prior: float = 0.5,
    penalty: float = PENALTY,
    weights: Floats | None = None,
    offsets_only: Sequence[int] = (),
) -> Calibration:
    """Fits a calibration to labelled trials.

    Args:
        scores: (trials, systems).
        targets: Whether each trial is a target: (trials,).
        side: The side information, if there is any: (trials, side measures).
        prior: The targets' share of the total weight, however many they are.
        penalty: The strength of the L2 penalty on the weights of the standardised inputs.
        weights: Of each trial within its class: (trials,). By default they are equal.
        offsets_only: The columns of `side` that move the offset and leave the scales alone.
    """
    target_count = int(targets.sum())
    nontarget_count = len(targets) - target_count
    if target_count == 0 or nontarget_count == 0:
        raise SvtoolError("Calibration needs both target and non-target trials.")
    if side is None:
        side = np.empty((len(scores), 0))

    # Centred first, so that the penalty pulls towards one scale for all trials, and not towards 0.
    score_means, side_means = scores.mean(axis=0), side.mean(axis=0)
    inputs = _regression_inputs(scores - score_means, side - side_means)
    means = inputs.mean(axis=0)
    deviations = inputs.std(axis=0)
    sizes = _regression_inputs(np.abs(scores).max(axis=0)[None], np.abs(side).max(axis=0)[None])[0]
    deviations[deviations <= CONSTANT_TOLERANCE * sizes] = np.inf  # gives it no weight
    if offsets_only:
        left_out = np.zeros((1 + side.shape[1], 1 + scores.shape[1]), bool)
        left_out[1 + np.array(offsets_only), 1:] = True
        deviations[left_out.ravel()[1:]] = np.inf
    inputs -= means
    inputs /= deviations

    if weights is None:
        weights = np.ones(len(targets))
    shares = np.where(
        targets, prior / weights[targets].sum(), (1 - prior) / weights[~targets].sum()
    )
    intercept, standardised_slopes = _logistic_regression(
        inputs, targets, weights * shares, penalty
    )

    # The regression gives posterior log odds from standardised inputs. Both are undone here.
    slopes = standardised_slopes / deviations
    offset = intercept - slopes @ means - np.log(prior / (1 - prior))
    llrs = inputs @ standardised_slopes + offset + slopes @ means
    uncentred = np.append(offset, slopes).reshape(1 + side.shape[1], -1)
    uncentred[0] -= side_means @ uncentred[1:]
    uncentred[:, 0] -= uncentred[:, 1:] @ score_means
    return Calibration(
        weights=uncentred,
        side_range=np.array([side.min(axis=0), side.max(axis=0)]),
        llr_range=_supported_range(llrs, targets),
    )
