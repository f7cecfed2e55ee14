"""PLDA's parameters while it is trained, and one iteration of EM on them.

    x = mean + V y + ε        y ~ N(0, I) for each speaker        ε ~ N(0, R) for each vector

R is a full covariance, or U Uᵀ plus a diagonal for a channel subspace U (You et al., eq. 12). The
EM is that of Prince and Elder, "Probabilistic linear discriminant analysis for inferences about
identity", 2007, with a minimum-divergence step added. It needs only a `Scatter` of the vectors.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri

from svtool.arrays import Floats
from svtool.backend.scatter import Scatter

CHANNEL_ITERATIONS = 10  # within each iteration of the PLDA
NOISE_FLOOR = 1e-6  # of the diagonal beside U Uᵀ, as a fraction of the residual's variance


@dataclass(frozen=True)
class _SpeakerPosteriors:
    """Each speaker's posterior of y, rotated so that all their covariances are diagonal.

    Attributes:
        means: (speakers, rank).
        variances: (speakers, rank).
        log_likelihood: Per vector, with y integrated out.
    """

    means: Floats
    variances: Floats
    log_likelihood: float


@dataclass(frozen=True)
class Factors:
    """A PLDA model, in the coordinates of a `Scatter`.

    Attributes:
        loadings: V, the speakers' subspace: (span, rank).
        residual: R, the covariance of ε: (span, span).
        outer_variance: The variance of ε outside the span.
        channels: U, if R is U Uᵀ plus a diagonal: (span, channel rank).
    """

    loadings: Floats
    residual: Floats
    outer_variance: float
    channels: Floats | None = None

    @classmethod
    def start(cls, scatter: Scatter, rank: int, shrinkage: float | None) -> "Factors":
        """A first model: V from the principal axes of the speakers' means, and R from the rest.

        Args:
            scatter: Of the training vectors.
            rank: The number of columns of V.
            shrinkage: Of R, as `Scatter.shrunk` takes it.
        """
        speakers, span = scatter.sums.shape
        scaled_means = scatter.sums / scatter.counts[:, None] / np.sqrt(speakers)
        if speakers < span:  # the same axes, from the smaller of the two products
            _, combinations = np.linalg.eigh(scaled_means @ scaled_means.T)
            loadings = scaled_means.T @ combinations[:, -rank:]
        else:
            variances, axes = np.linalg.eigh(scaled_means.T @ scaled_means)
            loadings = axes[:, -rank:] * np.sqrt(np.maximum(variances[-rank:], 0))
        residual, outer_variance = scatter.shrunk(scatter.within, shrinkage)
        return cls(loadings, residual, outer_variance)

    def step(
        self, scatter: Scatter, vectors: int, shrinkage: float | None
    ) -> tuple["Factors", float]:
        """One iteration of EM.

        Args:
            scatter: Of the training vectors, which may be weighted.
            vectors: How many there are.
            shrinkage: Of R, as `Scatter.shrunk` takes it.

        Returns:
            The new model, and the log-likelihood per vector of this one.
        """
        posteriors = self._posteriors(scatter, vectors)
        updated = _maximise(scatter, posteriors, shrinkage)
        if self.channels is not None:
            updated = updated._refit_channels(self.channels, self.residual)
        return updated, posteriors.log_likelihood

    def _posteriors(self, scatter: Scatter, vectors: int) -> _SpeakerPosteriors:
        """The E-step. A speaker with n vectors has the posterior precision I + n Vᵀ R⁻¹ V."""
        root, is_lower = cho_factor(self.residual, check_finite=False)
        weighted_loadings = cho_solve((root, is_lower), self.loadings, check_finite=False)  # R⁻¹ V
        gains, rotation = np.linalg.eigh(self.loadings.T @ weighted_loadings)
        projections = scatter.sums @ (weighted_loadings @ rotation)  # (speakers, rank)
        variances = 1 / (1 + scatter.counts[:, None] * np.maximum(gains, 0))
        means = projections * variances

        explained = np.vdot(means, projections) + np.log(variances).sum()
        fit = explained - _whitened_trace(root, scatter.total)
        log_normaliser = len(root) * np.log(2 * np.pi) + 2 * np.log(root.diagonal()).sum()
        return _SpeakerPosteriors(means, variances, float(fit / vectors - log_normaliser) / 2)

    def with_channels(self, rank: int) -> "Factors":
        """The model with R refitted as U Uᵀ plus a diagonal, where U has `rank` columns."""
        variances, axes = np.linalg.eigh(self.residual)
        largest_variances = variances[::-1][:rank]
        principal_axes = axes[:, ::-1][:, :rank]
        # U starts with half of each axis's variance, which leaves the diagonal positive.
        return self._refit_channels(principal_axes * np.sqrt(largest_variances / 2), self.residual)

    def _refit_channels(self, channels: Floats, start_residual: Floats) -> "Factors":
        """The model with R replaced by its factor analysis, which is fitted by EM.

        Args:
            channels: The U to start from: (span, channel rank).
            start_residual: The covariance of which that U is a part: (span, span).
        """
        variances = self.residual.diagonal()
        identity = np.eye(channels.shape[1])
        noise = start_residual.diagonal() - np.vecdot(channels, channels)
        for _ in range(CHANNEL_ITERATIONS):
            weighted_channels = channels / noise[:, None]
            posterior_covariance = np.linalg.inv(identity + channels.T @ weighted_channels)
            to_factors = weighted_channels @ posterior_covariance  # maps ε to its factors' mean
            cross_moments = self.residual @ to_factors
            factor_moments = posterior_covariance + to_factors.T @ cross_moments
            channels = np.linalg.solve(factor_moments, cross_moments.T).T
            unexplained = variances - np.vecdot(channels, cross_moments)
            noise = np.maximum(unexplained, NOISE_FLOOR * variances)
        return replace(self, residual=channels @ channels.T + np.diag(noise), channels=channels)


def _maximise(scatter: Scatter, posteriors: _SpeakerPosteriors, shrinkage: float | None) -> Factors:
    """The M-step, with a full R."""
    counts = scatter.counts
    means = posteriors.means
    cross_moments = scatter.sums.T @ means  # Σ x E[y]ᵀ: (span, rank)
    factor_moments = (means.T * counts) @ means + np.diag(
        counts @ posteriors.variances
    )  # Σ E[y yᵀ]
    loadings = np.linalg.solve(factor_moments, cross_moments.T).T
    unexplained = (scatter.total - loadings @ cross_moments.T) / counts.sum()
    residual, outer_variance = scatter.shrunk(unexplained, shrinkage)
    # Minimum divergence: V absorbs the covariance of y, which leaves y that of its prior.
    factor_covariance = (means.T @ means + np.diag(posteriors.variances.sum(axis=0))) / len(counts)
    return Factors(loadings @ np.linalg.cholesky(factor_covariance), residual, outer_variance)


def _whitened_trace(root: Floats, scatter: Floats) -> float:
    """tr(R⁻¹ S), from the upper Cholesky factor of R and a symmetric S."""
    inverse, _ = dpotri(root)  # LAPACK fills only the upper triangle
    upper = np.triu(inverse)
    return float(2 * np.einsum("ij,ij->", upper, scatter) - upper.diagonal() @ scatter.diagonal())
