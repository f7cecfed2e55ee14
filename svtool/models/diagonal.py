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
LEAST_MOMENT = 1e-30  # keeps an unvisited component from dividing by zero
UTTERANCES_PER_TASK = 32


@kernel
def _add_posteriors(
    counts: Floats,
    centred_sums: Floats,
    weighted_loadings: Floats,
    inverse_relevance: Floats,
    precisions: Floats,
    cross: Floats,
    moments: Floats,
    prior: Floats,
    fit: Floats,
) -> None:
    """Writes each factor's posterior precision, and adds its terms to the last four arrays."""
    one = np.float32(1)  # a plain 1 would make the arithmetic float64
    for u in range(len(centred_sums)):
        for m in range(centred_sums.shape[1]):
            count = counts[u, m]
            for d in range(centred_sums.shape[2]):
                precision = one + count * inverse_relevance[m, d]
                projection = centred_sums[u, m, d] * weighted_loadings[m, d]
                factor = projection / precision  # E[z]
                moment = one / precision + factor * factor  # E[z²]
                precisions[u, m, d] = precision
                cross[m, d] += centred_sums[u, m, d] * factor
                moments[m, d] += count * moment
                prior[m, d] += moment
                fit[m, d] += factor * projection


@dataclass(frozen=True)
class Diagonal:
    """A model in which an utterance's means are μ + Φ z, with Φ diagonal and z standard normal.

    Attributes:
        loadings: Φ: (components, dimension).
        variances: Σ, of the frames about those means: (components, dimension).
    """

    loadings: Floats
    variances: Floats

    @property
    def relevance(self) -> Floats:
        """The factor with which MAP adaptation is this model's posterior mean (You et al., eq. 6)."""
        return (self.variances / self.loadings**2).astype(np.float32)

    def shifts(self, stats: Statistics) -> Floats:
        """The posterior mean of Φ z: (utterances, components, dimension)."""
        return stats.centred_sums / (stats.counts[..., None] + self.relevance)

    def accumulate(self, block: Statistics, into: Sums) -> None:
        """The E-step.

        Over the utterances, it sums F E[z] as "cross", N E[z²] as "moments", E[z²] as "prior",
        the log-likelihood gained over z = 0 as "gain", N as "counts", and 1 as "utterances".
        """
        weighted_loadings = (self.loadings / self.variances).astype(np.float32)
        inverse_relevance = 1 / self.relevance

        def terms_of(rows: slice) -> dict[str, Floats | float]:
            stats = block[rows]
            precisions = np.empty_like(stats.centred_sums)
            cross, moments, prior, fit = np.zeros((4, *self.loadings.shape), np.float32)
            _add_posteriors(
                stats.counts,
                stats.centred_sums,
                weighted_loadings,
                inverse_relevance,
                precisions,
                cross,
                moments,
                prior,
                fit,
            )
            fit -= np.log(precisions, out=precisions).sum(axis=0)
            gain = fit.sum(dtype=np.float64) / 2
            return {"cross": cross, "moments": moments, "prior": prior, "gain": gain}

        for terms in thread_map(terms_of, slices(len(block), UTTERANCES_PER_TASK)):
            into.add(**terms)
        into.add(counts=block.counts.sum(0, dtype=np.float64), utterances=len(block))

    def objective(self, sums: Sums) -> float:
        """The log-likelihood gained over the bare means, per frame."""
        return float(sums["gain"] / sums["counts"].sum())

    def update(self, sums: Sums) -> "Diagonal":
        """The M-step, with minimum divergence. An unvisited component keeps its loadings."""
        most_likely = sums["cross"] / np.maximum(sums["moments"], LEAST_MOMENT)
        factor_deviations = np.sqrt(sums["prior"] / sums["utterances"])
        is_visited = sums["counts"][:, None] > LEAST_COUNT
        loadings = np.where(is_visited, most_likely * factor_deviations, self.loadings)
        floor = LEAST_LOADING * np.sqrt(self.variances)
        return Diagonal(np.maximum(loadings, floor), self.variances)


@dataclass(frozen=True)
class Relevance:
    """A UBM with a relevance factor that was trained on data (You et al., eqs. 6 and 7).

    Attributes:
        ubm: Aligns the frames, and is the prior of MAP adaptation.
        diagonal: Φ, which gives a factor for each component and dimension.
        theta: θ₀, which scales the adaptive factor, per second of speech.
    """

    ubm: Gmm
    diagonal: Diagonal
    theta: float

    @property
    def aligner(self) -> Gmm:
        """The mixture that aligns frames for this model."""
        return self.ubm
