"""Training Gaussian and heavy-tailed PLDA on labelled vectors.

Both run the EM of `plda_factors`. Heavy-tailed PLDA weights each vector by its precision scale b
before each iteration, which is the variational training of Silnova et al., "Fast variational Bayes for
heavy-tailed PLDA applied to i-vectors and x-vectors", 2018.
"""

import logging
from dataclasses import replace

import numpy as np
from scipy.special import digamma, gammaln

from svtool.arrays import Floats
from svtool.backend.heavy_tailed import HeavyTailedPlda
from svtool.backend.options import PldaSettings
from svtool.backend.plda import Plda
from svtool.backend.plda_factors import Factors
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.backend.transforms import Chain, Project, diagonalise
from svtool.errors import SvtoolError

log = logging.getLogger(__name__)

DEFAULT_SPEAKER_SHRINKAGE = 0.5
LARGEST_SHRUNK_DIMENSION = 512  # larger vectors are supervectors, whose spread is far from even


def fit_plda(chain: Chain, data: LabelledVectors, options: PldaSettings) -> Plda | HeavyTailedPlda:
    """Trains PLDA, which is heavy-tailed if `options.degrees` is set.

    Args:
        chain: The transforms that the model is to apply first.
        data: The training vectors, which have been through `chain` already.
        options: The sizes, shrinkages and number of iterations.
    """
    data.require_repeats("PLDA")
    scatter = Scatter.of(data)
    if scatter.basis is not None and (options.degrees or options.channel_rank is not None):
        # These two models have no closed form outside the span, so they see only the span.
        to_span = Project(scatter.basis)
        return fit_plda((*chain, to_span), data.mapped(to_span), options)

    factors = _starting_factors(scatter, options)
    scales_bound = 0.0
    for iteration in range(1, options.iters + 1):
        if options.degrees:
            model = heavy_tailed_scorer((), scatter, factors, options.degrees, shrinkage=0)
            scatter, scales_bound = _reweighted(data, model)
        factors, log_likelihood = factors.step(scatter, len(data), options.residual_shrinkage)
        objective = log_likelihood + scales_bound
        log.info(
            "PLDA iteration %d/%d: objective %.6f per vector", iteration, options.iters, objective
        )

    shrinkage = _speaker_shrinkage(scatter, options)
    if options.degrees:
        return heavy_tailed_scorer(chain, scatter, factors, options.degrees, shrinkage)
    plda = gaussian_scorer(chain, scatter, factors, shrinkage)
    return replace(plda, shared_residual=options.shared_residual)


def _speaker_rank(scatter: Scatter, options: PldaSettings) -> int:
    """The rank of V. Speakers span fewer directions than there are of them, so more add nothing."""
    if options.rank:
        wanted = options.rank
    elif options.degrees:
        wanted = max(1, scatter.dimension // 2)
    else:
        wanted = scatter.dimension
    if wanted > scatter.dimension:
        raise SvtoolError(
            f"--rank {wanted} is more than the vectors' {scatter.dimension} dimensions."
        )
    return min(wanted, scatter.span, scatter.speakers - 1)


def _starting_factors(scatter: Scatter, options: PldaSettings) -> Factors:
    """The model that EM starts from. Subspaces that leave no direction free are refused."""
    rank = _speaker_rank(scatter, options)
    no_room_for_scales = options.degrees and rank >= scatter.dimension
    no_room_for_noise = options.channel_rank and options.channel_rank >= scatter.dimension
    if no_room_for_scales or no_room_for_noise:
        flag = "--channel-rank" if no_room_for_noise else "With --degrees, --rank"
        raise SvtoolError(f"{flag} must be below the vectors' {scatter.dimension} dimensions.")
    factors = Factors.start(scatter, rank, options.residual_shrinkage)
    if options.channel_rank is None:
        return factors
    return factors.with_channels(options.channel_rank)


def _speaker_shrinkage(scatter: Scatter, options: PldaSettings) -> float:
    if options.speaker_shrinkage is not None:
        return options.speaker_shrinkage
    return DEFAULT_SPEAKER_SHRINKAGE if scatter.dimension <= LARGEST_SHRUNK_DIMENSION else 0.0


def gaussian_scorer(chain: Chain, scatter: Scatter, factors: Factors, shrinkage: float) -> Plda:
    """The Gaussian back end of a trained model.

    Args:
        chain: The transforms that the back end applies first.
        scatter: What the model was trained on, which gives its mean and its span.
        factors: The model.
        shrinkage: The share by which the speakers' covariance, V Vᵀ, moves towards a sphere.
    """
    between, outer_between = scatter.shrunk(factors.loadings @ factors.loadings.T, shrinkage)
    axes, speaker_variances = diagonalise(between, factors.residual)
    if shrinkage:  # speakers then vary in every direction, even outside the span
        size = len(speaker_variances)
        outer_speaker_variance = outer_between / factors.outer_variance
    else:
        size = factors.loadings.shape[1]
        outer_speaker_variance = 0.0
    return Plda(
        transforms=chain,
        mean=scatter.mean,
        axes=axes[:, :size].copy(),
        speaker_variances=speaker_variances[:size],
        basis=None if scatter.basis is None else scatter.basis.astype(np.float32),
        outer_deviation=float(np.sqrt(factors.outer_variance)),
        outer_speaker_variance=outer_speaker_variance,
    )


def heavy_tailed_scorer(
    chain: Chain, scatter: Scatter, factors: Factors, degrees: float, shrinkage: float
) -> HeavyTailedPlda:
    """The heavy-tailed back end of a trained model.

    Args:
        chain: The transforms that the back end applies first.
        scatter: What the model was trained on, which gives its mean.
        factors: The model, whose span must be the whole space.
        degrees: ν, the degrees of freedom.
        shrinkage: The share by which the speakers' covariance, V Vᵀ, moves towards a sphere.
    """
    between, _ = scatter.shrunk(factors.loadings @ factors.loadings.T, shrinkage)
    axes, variances = diagonalise(between, factors.residual)
    rank = factors.loadings.shape[1]
    if shrinkage:
        return HeavyTailedPlda(chain, scatter.mean, axes.copy(), variances, degrees, rank)
    return HeavyTailedPlda(chain, scatter.mean, axes.copy(), variances[:rank], degrees)


def _reweighted(data: LabelledVectors, model: HeavyTailedPlda) -> tuple[Scatter, float]:
    """The scatter with each vector weighted by its b, and what the scales add to the objective."""
    summed_log_scales = []  # of each block

    def weigh(centred: Floats) -> Floats:
        scales = model.scales(centred)
        summed_log_scales.append(np.log(scales).sum())
        return scales

    scatter = Scatter.of(data, weigh)
    mean_scale = scatter.counts.sum() / len(data)
    mean_log_scale = sum(summed_log_scales) / len(data)
    return scatter, _scales_bound(model, mean_scale, mean_log_scale)


def _scales_bound(model: HeavyTailedPlda, mean_scale: float, mean_log_scale: float) -> float:
    """The precision scales' part of the variational lower bound, per vector.

    A scale's posterior is a Gamma with the mean b. Its prior has ν / 2 as both shape and rate.

    Args:
        model: The model that gave each vector its b.
        mean_scale: The mean of b.
        mean_log_scale: The mean of log b.
    """
    dimension = len(model.mean)
    shape = (model.degrees + dimension - model.rank) / 2  # of every posterior
    prior_shape = model.degrees / 2
    expected_log_scale = digamma(shape) - np.log(shape) + mean_log_scale
    expected_log_prior = (
        prior_shape * np.log(prior_shape)
        - gammaln(prior_shape)
        + (prior_shape - 1) * expected_log_scale
        - prior_shape * mean_scale
    )
    entropy = shape - np.log(shape) + mean_log_scale + gammaln(shape) + (1 - shape) * digamma(shape)
    return float(dimension / 2 * expected_log_scale + expected_log_prior + entropy)
