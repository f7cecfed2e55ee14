"""EM for PLDA: x = mean + V y + ε, with a standard normal y for each speaker."""

import logging
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri

from svtool.arrays import Floats
from svtool.backend.plda import Plda
from svtool.backend.scatter import Labelled, Scatter
from svtool.backend.transforms import Chain, diagonalise
from svtool.errors import SvtoolError
from svtool.options.backend import PldaOptions

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Factors:
    """The model in the coordinates of a `Scatter`."""

    loadings: Floats  # V: (span, rank)
    residual: Floats  # covariance of ε: (span, span)
    outer_variance: float  # of ε outside the span

    @classmethod
    def start(cls, scatter: Scatter, rank: int, shrinkage: float | None) -> "Factors":
        """V from the principal axes of the speakers' means, and ε from what varies within them."""
        means = scatter.sums / scatter.counts[:, None] / np.sqrt(len(scatter.counts))
        if len(means) < means.shape[1]:
            loadings = means.T @ np.linalg.eigh(means @ means.T)[1][:, -rank:]
        else:
            energies, axes = np.linalg.eigh(means.T @ means)
            loadings = axes[:, -rank:] * np.sqrt(np.maximum(energies[-rank:], 0))
        return cls(loadings, *scatter.shrunk(scatter.within, shrinkage))

    def step(
        self, scatter: Scatter, vectors: int, shrinkage: float | None
    ) -> tuple["Factors", float]:
        """One iteration, and the log-likelihood per vector before it."""
        counts, root = scatter.counts, cho_factor(self.residual, check_finite=False)
        weighted = cho_solve(root, self.loadings, check_finite=False)
        # Rotated so that every speaker's posterior covariance is diagonal.
        gains, rotation = np.linalg.eigh(self.loadings.T @ weighted)
        projections = scatter.sums @ (weighted @ rotation)
        variances = 1 / (1 + counts[:, None] * np.maximum(gains, 0))
        means = projections * variances

        fit = np.vdot(means, projections) + np.log(variances).sum() - _trace(root, scatter.total)
        norm = len(root[0]) * np.log(2 * np.pi) + 2 * np.log(root[0].diagonal()).sum()

        cross = scatter.sums.T @ means
        moments = (means.T * counts) @ means + np.diag(counts @ variances)
        loadings = np.linalg.solve(moments, cross.T).T
        residual = (scatter.total - loadings @ cross.T) / counts.sum()
        # Minimum divergence: the speakers' factors get the unit covariance of their prior.
        prior = (means.T @ means + np.diag(variances.sum(axis=0))) / len(counts)
        updated = Factors(
            loadings @ np.linalg.cholesky(prior), *scatter.shrunk(residual, shrinkage)
        )
        return updated, float(fit / vectors - norm) / 2


def _trace(root: tuple[Floats, bool], scatter: Floats) -> float:
    """tr(R⁻¹ S), from the upper Cholesky factor of R."""
    inverse = np.triu(dpotri(root[0])[0])
    return float(
        2 * np.einsum("ij,ij->", inverse, scatter) - inverse.diagonal() @ scatter.diagonal()
    )


def speaker_rank(scatter: Scatter, asked: int | None) -> int:
    """Speakers span no more directions than there are of them, so a higher rank adds nothing."""
    if asked and asked > scatter.dimension:
        raise SvtoolError(
            f"--rank {asked} is more than the vectors' {scatter.dimension} dimensions."
        )
    return min(asked or scatter.dimension, len(scatter.total), len(scatter.counts) - 1)


def gaussian_scorer(chain: Chain, scatter: Scatter, factors: Factors, shrinkage: float) -> Plda:
    between, sphere = scatter.shrunk(factors.loadings @ factors.loadings.T, shrinkage)
    axes, variances = diagonalise(between, factors.residual)
    size = len(variances) if shrinkage else factors.loadings.shape[1]
    basis = None if scatter.basis is None else scatter.basis.astype(np.float32)
    outer = sphere / factors.outer_variance if shrinkage else 0.0
    deviation = float(np.sqrt(factors.outer_variance))
    return Plda(
        chain, scatter.mean, axes[:, :size].copy(), variances[:size], basis, deviation, outer
    )


def fit_plda(chain: Chain, data: Labelled, options: PldaOptions) -> Plda:
    """`data` have been through `chain` already."""
    data.require_repeats("PLDA")
    scatter = Scatter.of(data)
    factors = Factors.start(
        scatter, speaker_rank(scatter, options.rank), options.residual_shrinkage
    )
    for number in range(1, options.iters + 1):
        factors, objective = factors.step(scatter, len(data.labels), options.residual_shrinkage)
        log.info(
            "PLDA iteration %d/%d: objective %.6f per vector", number, options.iters, objective
        )
    return gaussian_scorer(chain, scatter, factors, options.speaker_shrinkage)
