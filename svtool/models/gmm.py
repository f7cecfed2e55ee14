"""The universal background model: a Gaussian mixture with diagonal covariances."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.models.alignment import FrameBlock, sum_moments

LEAST_COUNT = 1e-3  # a component with fewer frames keeps its mean and variances
LEAST_VARIANCE = 1e-8  # for a dimension that never varies


@kernel
def _expand(frames: Floats, centre: Floats, powers: Floats) -> None:
    """Each row becomes [x, x², 1], with x centred so that float32 suffices."""
    width = len(centre)
    for t in range(len(frames)):
        linear, quadratic = powers[t, :width], powers[t, width:]
        for d in range(width):
            linear[d] = frames[t, d] - centre[d]
        for d in range(width):
            quadratic[d] = linear[d] * linear[d]
        quadratic[width] = 1


def expand(frames: Floats, centre: Floats) -> Floats:
    powers = np.empty((len(frames), 2 * len(centre) + 1), np.float32)
    _expand(frames, centre, powers)
    return powers


@dataclass(frozen=True)
class Gmm:
    weights: Floats  # ω: (components,)
    means: Floats  # μ: (components, dimension)
    variances: Floats  # σ²: (components, dimension)

    def __post_init__(self) -> None:
        """Other programs write UBMs too, and the kernels do not check bounds."""
        if self.means.ndim != 2 or (self.weights.shape, self.variances.shape) != (
            self.means.shape[:1],
            self.means.shape,
        ):
            raise ValueError("its weights, means and variances do not fit one another")
        if (self.weights <= 0).any() or (self.variances <= 0).any():
            raise ValueError("its weights and variances are not all positive")

    @classmethod
    def of_frames(cls, frames: Floats) -> "Gmm":
        """The single Gaussian from which a mixture grows."""
        mean, variance = frames.mean(0, dtype=np.float64), frames.var(0, dtype=np.float64)
        return cls(np.ones(1), mean[None], np.maximum(variance, LEAST_VARIANCE)[None])

    @property
    def aligner(self) -> "Gmm":
        return self

    @cached_property
    def centre(self) -> Floats:
        return (self.weights @ self.means / self.weights.sum()).astype(np.float32)

    @cached_property
    def _coefficients(self) -> Floats:
        means, precisions = self.means - self.centre, 1 / self.variances
        norms = (np.log(2 * np.pi * self.variances) + means**2 * precisions).sum(axis=1)
        columns = [means * precisions, -precisions / 2, np.log(self.weights) - norms / 2]
        return np.ascontiguousarray(np.column_stack(columns).T, np.float32)

    def log_joint(self, frames: Floats) -> Floats:
        return expand(frames, self.centre) @ self._coefficients

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        sum_moments(self, block.frames, block.prune, into)

    def objective(self, sums: Sums) -> float:
        return float(sums["log_likelihood"] / sums["counts"].sum())

    def update(self, sums: Sums, variance_floor: float = 0.0, components: int = 0) -> "Gmm":
        """The M-step; then a split, if more `components` are asked for."""
        counts = np.maximum(sums["counts"], LEAST_COUNT)[:, None]
        alive = counts > LEAST_COUNT
        shifts = np.where(alive, sums["sums"] / counts, 0)
        variances = np.where(alive, sums["squares"] / counts - shifts**2, self.variances)
        fitted = Gmm(
            counts[:, 0] / counts.sum(), self.means + shifts, np.maximum(variances, LEAST_VARIANCE)
        )
        floor = np.maximum(variance_floor * fitted.total_variance, LEAST_VARIANCE)
        return Gmm(fitted.weights, fitted.means, np.maximum(variances, floor)).split(components)

    @property
    def total_variance(self) -> Floats:
        return self.weights @ (self.variances + (self.means - self.weights @ self.means) ** 2)

    def split(self, components: int) -> "Gmm":
        """Halves the heaviest components along their widest dimensions, up to `components`."""
        chosen = np.argsort(-self.weights, kind="stable")[: max(0, components - len(self.weights))]
        spread = self.variances[chosen] / (self.total_variance + LEAST_VARIANCE)
        # Rounded, so that the first split's ties do not hang on the last bits of a sum.
        widest = spread.round(4).argmax(axis=1)
        weights, means, variances = self.weights.copy(), self.means.copy(), self.variances.copy()
        step = np.zeros_like(means[chosen])
        # The mean and variance of half a Gaussian.
        step[np.arange(len(chosen)), widest] = np.sqrt(2 / np.pi * variances[chosen, widest])
        variances[chosen, widest] *= 1 - 2 / np.pi
        weights[chosen] /= 2
        means[chosen] -= step
        return Gmm(
            np.concatenate([weights, weights[chosen]]),
            np.concatenate([means, means[chosen] + 2 * step]),
            np.concatenate([variances, variances[chosen]]),
        )
