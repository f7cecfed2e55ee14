"""A standard normal factor for each element of the supervector: Φ of MAP adaptation, and JFA's D."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, slices
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_map
from svtool.models.gmm import LEAST_COUNT, Gmm
from svtool.models.statistics import Statistics

LEAST_LOADING = 1e-4  # in deviations: keeps the relevance factor finite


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

        def share(rows: slice) -> dict[str, Floats]:
            counts, sums = block.counts[rows, :, None], block.centred_sums[rows]
            precisions, projections = 1 + counts * inverse, sums * weights
            factors = projections / precisions
            moments = 1 / precisions + factors**2
            return {
                "cross": np.einsum("umd,umd->md", sums, factors),
                "moments": np.einsum("um,umd->md", counts[..., 0], moments),
                "prior": moments.sum(axis=0),
                "gain": (factors * projections - np.log(precisions)).sum(dtype=np.float64) / 2,
            }

        for terms in thread_map(share, slices(len(block), max(1, 2**18 // self.loadings.size))):
            into.add(**terms)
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
