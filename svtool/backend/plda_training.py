"""EM for PLDA: x = mean + V y + ε, with a standard normal y for each speaker."""

import logging
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.linalg.lapack import dpotri
from scipy.special import digamma, gammaln

from svtool.arrays import Floats
from svtool.backend.heavy_tailed import HeavyTailedPlda
from svtool.backend.options import PldaSettings
from svtool.backend.plda import Plda
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import Chain, Project, diagonalise
from svtool.errors import SvtoolError

log = logging.getLogger(__name__)

DEFAULT_SHRINKAGE, LARGEST_SHRUNK = 0.5, 512
CHANNEL_ITERATIONS = 10  # within each iteration of the PLDA


@dataclass(frozen=True)
class Factors:
    """The model in the coordinates of a `Scatter`."""

    loadings: Floats  # V: (span, rank)
    residual: Floats  # covariance of ε: (span, span)
    outer_variance: float  # of ε outside the span
    channels: Floats | None = None  # U, where the residual is U Uᵀ plus a diagonal: (span, rank)

    def with_channels(self, rank: int, earlier: "Factors | None" = None) -> "Factors":
        """The residual refitted as a factor analysis, by EM from the earlier one's."""
        target = self.residual
        if earlier is None or earlier.channels is None:
            energies, axes = np.linalg.eigh(target)
            channels, whole = axes[:, ::-1][:, :rank] * np.sqrt(energies[::-1][:rank] / 2), target
        else:
            channels, whole = earlier.channels, earlier.residual
        noise = whole.diagonal() - np.vecdot(channels, channels)
        for _ in range(CHANNEL_ITERATIONS):
            covariance = np.linalg.inv(np.eye(rank) + channels.T @ (channels / noise[:, None]))
            weights = channels / noise[:, None] @ covariance
            cross = target @ weights
            channels = np.linalg.solve(covariance + weights.T @ cross, cross.T).T
            noise = np.maximum(
                target.diagonal() - np.vecdot(channels, cross), 1e-6 * target.diagonal()
            )
        return Factors(
            self.loadings, channels @ channels.T + np.diag(noise), self.outer_variance, channels
        )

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
        if self.channels is not None:
            updated = updated.with_channels(self.channels.shape[1], self)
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


def heavy_tailed_scorer(
    chain: Chain, mean: Floats, factors: Factors, degrees: float
) -> HeavyTailedPlda:
    axes, variances = diagonalise(factors.loadings @ factors.loadings.T, factors.residual)
    return HeavyTailedPlda(
        chain, mean, axes.copy(), variances[: factors.loadings.shape[1]], degrees
    )


def _reweighted(data: LabelledVectors, model: HeavyTailedPlda) -> tuple[Scatter, float]:
    """The scatter with each vector weighted by its b, and what the b add to the lower bound."""
    dimension, degrees, log_scales = len(model.mean), model.degrees, []

    def weigh(centred: Floats) -> Floats:
        log_scales.append(np.log(scales := model.scales(centred)).sum())
        return scales

    scatter = Scatter.of(data, weigh)
    # The posterior of a scale is Gamma with this shape and the mean b; its prior has ν / 2 and 1.
    shape, prior = (degrees + dimension - len(model.speaker_variances)) / 2, degrees / 2
    mean_log_scale, mean_scale = (
        sum(log_scales) / len(data.labels),
        scatter.counts.sum() / len(data.labels),
    )
    expected_log = digamma(shape) - np.log(shape) + mean_log_scale
    expected_prior = (
        prior * np.log(prior) - gammaln(prior) + (prior - 1) * expected_log - prior * mean_scale
    )
    entropy = shape - np.log(shape) + mean_log_scale + gammaln(shape) + (1 - shape) * digamma(shape)
    return scatter, float(dimension / 2 * expected_log + expected_prior + entropy)


def fit_plda(chain: Chain, data: LabelledVectors, options: PldaSettings) -> Plda | HeavyTailedPlda:
    """`data` have been through `chain` already."""
    data.require_repeats("PLDA")
    scatter, degrees, shrinkage = Scatter.of(data), options.degrees, options.residual_shrinkage
    if scatter.basis is not None and (degrees or options.channel_rank is not None):
        # These two have no closed form outside the span, so they see only the span.
        span = Project(scatter.basis)
        return fit_plda((*chain, span), data.mapped(span), options)
    rank = speaker_rank(
        scatter, options.rank or (max(1, scatter.dimension // 2) if degrees else None)
    )
    if (degrees and rank >= scatter.dimension) or (options.channel_rank or 0) >= scatter.dimension:
        flag = "--channel-rank" if options.channel_rank else "With --degrees, --rank"
        raise SvtoolError(f"{flag} must be below the vectors' {scatter.dimension} dimensions.")
    factors, extra = Factors.start(scatter, rank, shrinkage), 0.0
    if options.channel_rank is not None:
        factors = factors.with_channels(options.channel_rank)
    for number in range(1, options.iters + 1):
        if degrees:
            scatter, extra = _reweighted(
                data, heavy_tailed_scorer((), scatter.mean, factors, degrees)
            )
        factors, objective = factors.step(scatter, len(data.labels), shrinkage)
        log.info(
            "PLDA iteration %d/%d: objective %.6f per vector",
            number,
            options.iters,
            objective + extra,
        )
    if degrees:
        return heavy_tailed_scorer(chain, scatter.mean, factors, degrees)
    default = DEFAULT_SHRINKAGE * (scatter.dimension <= LARGEST_SHRUNK)
    return gaussian_scorer(
        chain,
        scatter,
        factors,
        default if options.speaker_shrinkage is None else options.speaker_shrinkage,
    )
