"""A standard normal factor for each element of the supervector: Φ of MAP adaptation, and JFA's D."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, slices
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_map
from svtool.models.gmm import LEAST_COUNT, Gmm
from svtool.models.statistics import Statistics

LEAST_LOADING = 1e-4  # in deviations: keeps the relevance factor finite
UTTERANCES_PER_TASK = 32


@kernel
def _add_posteriors(
    counts: Floats,
    sums: Floats,
    weights: Floats,
    inverse: Floats,
    precisions: Floats,
    cross: Floats,
    moments: Floats,
    prior: Floats,
    fit: Floats,
) -> None:
    for u in range(len(sums)):
        for m in range(sums.shape[1]):
            count, one = counts[u, m], np.float32(1)
            for d in range(sums.shape[2]):
                precision, projection = one + count * inverse[m, d], sums[u, m, d] * weights[m, d]
                factor = projection / precision
                moment = one / precision + factor * factor
                precisions[u, m, d] = precision
                cross[m, d] += sums[u, m, d] * factor
                moments[m, d] += count * moment
                prior[m, d] += moment
                fit[m, d] += factor * projection


@dataclass(frozen=True)
class Diagonal:
    loadings: Floats  # Φ: (components, dimension)
    variances: Floats  # Σ: (components, dimension)

    @property
    def relevance(self) -> Floats:
        """The factor with which MAP adaptation is this model's posterior mean (You et al., eq. 6)."""
        return (self.variances / self.loadings**2).astype(np.float32)

    def shifts(self, stats: Statistics) -> Floats:
        return stats.centred_sums / (stats.counts[..., None] + self.relevance)

    def accumulate(self, block: Statistics, into: Sums) -> None:
        weights, inverse = (self.loadings / self.variances).astype(np.float32), 1 / self.relevance

        def share(rows: slice) -> tuple[Floats, Floats]:
            sums, precisions = (
                np.zeros((4, *weights.shape), np.float32),
                np.empty_like(block.centred_sums[rows]),
            )
            _add_posteriors(
                block.counts[rows], block.centred_sums[rows], weights, inverse, precisions, *sums
            )
            sums[3] -= np.log(precisions, out=precisions).sum(axis=0)
            return sums[:3], sums[3].sum(dtype=np.float64) / 2

        for (cross, moments, prior), gain in thread_map(
            share, slices(len(block), UTTERANCES_PER_TASK)
        ):
            into.add(cross=cross, moments=moments, prior=prior, gain=gain)
        into.add(counts=block.counts.sum(0, dtype=np.float64), utterances=len(block))

    def objective(self, sums: Sums) -> float:
        """The log-likelihood gained over the bare means."""
        return float(sums["gain"] / sums["counts"].sum())

    def update(self, sums: Sums) -> "Diagonal":
        """The M-step, with minimum divergence."""
        fitted = (
            sums["cross"]
            / np.maximum(sums["moments"], 1e-30)
            * np.sqrt(sums["prior"] / sums["utterances"])
        )
        loadings = np.where(sums["counts"][:, None] > LEAST_COUNT, fitted, self.loadings)
        return Diagonal(
            np.maximum(loadings, LEAST_LOADING * np.sqrt(self.variances)), self.variances
        )


@dataclass(frozen=True)
class Relevance:
    """A UBM with a relevance factor that was trained on data."""

    ubm: Gmm
    diagonal: Diagonal
    theta: float  # θ₀, per second of speech

    @property
    def aligner(self) -> Gmm:
        return self.ubm
