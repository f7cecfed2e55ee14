"""The universal background model: a Gaussian mixture with diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats
from svtool.compute.sums import Sums
from svtool.models.alignment import FrameBlock, sum_moments
from svtool.models.powers import expand

LEAST_COUNT = 1e-3  # a component with fewer frames keeps its mean and variances
LEAST_VARIANCE = 1e-8  # for a dimension that never varies


@dataclass(frozen=True)
class Gmm:
    """A Gaussian mixture with diagonal covariances.

    Attributes:
        weights: ω: (components,).
        means: μ: (components, dimension).
        variances: σ²: (components, dimension).
    """

    weights: Floats
    means: Floats
    variances: Floats

    def __post_init__(self) -> None:
        # Other programs write UBMs too, and the kernels do not check bounds.
        if (
            self.means.ndim != 2
            or self.weights.shape != self.means.shape[:1]
            or self.variances.shape != self.means.shape
        ):
            raise ValueError("its weights, means and variances do not fit one another")
        if (self.weights <= 0).any() or (self.variances <= 0).any():
            raise ValueError("its weights and variances are not all positive")

    @classmethod
    def of_frames(cls, frames: Floats) -> "Gmm":
        """The single Gaussian of some frames, from which a mixture grows."""
        mean = frames.mean(0, dtype=np.float64)
        variance = np.maximum(frames.var(0, dtype=np.float64), LEAST_VARIANCE)
        return cls(np.ones(1), mean[None], variance[None])

    @property
    def aligner(self) -> "Gmm":
        """The mixture that aligns frames for this model: itself."""
        return self

    @cached_property
    def centre(self) -> Floats:
        """The mean of the whole mixture, in float32: (dimension,)."""
        return (self.weights @ self.means / self.weights.sum()).astype(np.float32)

    @property
    def total_variance(self) -> Floats:
        """The variance of the whole mixture: (dimension,)."""
        mixture_mean = self.weights @ self.means
        return self.weights @ (self.variances + (self.means - mixture_mean) ** 2)

    @cached_property
    def _coefficients(self) -> Floats:
        """What multiplies [x, x², 1] to give `log_joint`: (2 × dimension + 1, components)."""
        means = self.means - self.centre
        precisions = 1 / self.variances
        normalisers = (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(axis=1)
        linear = means * precisions
        quadratic = -precisions / 2
        constant = np.log(self.weights) - normalisers / 2
        return np.column_stack([linear, quadratic, constant]).T.astype(np.float32, order="C")

    def log_joint(self, frames: Floats) -> Floats:
        """log ω_m p(x | m) of each frame x and component m, in float32: (frames, components)."""
        return expand(frames, self.centre) @ self._coefficients

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        """The E-step, whose sums are those of `sum_moments`."""
        sum_moments(self, block.frames, block.prune, into)

    def objective(self, sums: Sums) -> float:
        """The log-likelihood per frame."""
        return float(sums["log_likelihood"]) / float(sums["counts"].sum())

    def update(self, sums: Sums, variance_floor: float = 0.0, components: int = 0) -> "Gmm":
        """The M-step.

        Args:
            sums: From `accumulate`.
            variance_floor: The least variance, as a fraction of the whole mixture's.
            components: If this is more than the mixture has, it is then split to this size.
        """
        counts = np.maximum(sums["counts"], LEAST_COUNT)[:, None]
        is_visited = counts > LEAST_COUNT
        shifts = np.where(is_visited, sums["sums"] / counts, 0)
        weights = counts[:, 0] / counts.sum()
        means = self.means + shifts
        variances = np.where(is_visited, sums["squares"] / counts - shifts**2, self.variances)

        total_variance = Gmm(weights, means, np.maximum(variances, LEAST_VARIANCE)).total_variance
        floor = np.maximum(variance_floor * total_variance, LEAST_VARIANCE)
        return Gmm(weights, means, np.maximum(variances, floor)).split(components)

    def split(self, components: int) -> "Gmm":
        """A mixture of up to `components`, made by halving the heaviest along their widest dimensions."""
        split_count = components - len(self.weights)
        if split_count <= 0:
            return self
        heaviest = np.argsort(-self.weights, kind="stable")[:split_count]
        spread = self.variances[heaviest] / (self.total_variance + LEAST_VARIANCE)
        # Rounded, so that the first split's ties do not hang on the last bits of a sum.
        widest = spread.round(4).argmax(axis=1)

        # Half a Gaussian has its mean √(2 / π) deviations away, and 1 - 2 / π of its variance.
        weights = self.weights.copy()
        means = self.means.copy()
        variances = self.variances.copy()
        step = np.zeros_like(means[heaviest])
        halves = np.arange(len(heaviest), like=heaviest)
        step[halves, widest] = np.sqrt(2 / np.pi * variances[heaviest, widest])
        weights[heaviest] /= 2
        means[heaviest] -= step
        variances[heaviest, widest] *= 1 - 2 / np.pi
        return Gmm(
            np.concatenate([weights, weights[heaviest]]),
            np.concatenate([means, means[heaviest] + 2 * step]),
            np.concatenate([variances, variances[heaviest]]),
        )
