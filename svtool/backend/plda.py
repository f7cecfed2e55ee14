"""Scoring with Gaussian PLDA.

The model is that of Prince and Elder, "Probabilistic linear discriminant analysis for inferences
about identity", 2007 (You et al., eq. 12):

    x = mean + V y + ε

All of a speaker's vectors share one standard normal y, and each has its own Gaussian residual ε.
As in Ioffe, "Probabilistic linear discriminant analysis", 2006, the model is kept on axes where
the residual is white and the speakers' covariance is diagonal, so each axis is scored by itself.

A model may take a part of ε to be the same on both sides of a trial, whoever is speaking, as it is
when they were recorded through one channel.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain


@dataclass(frozen=True)
class _LogRatio:
    """Some models' log-likelihood ratios on each axis, as polynomials in a test's coordinate x.

    If every axis has the same speakers' variance, `quadratic` and `variance_terms` have one column.

    Attributes:
        linear: The coefficient of x: (models, axes).
        quadratic: The coefficient of x²: (models, axes).
        mean_terms: The constant that comes from a model's mean, summed over the axes: (models,).
        variance_terms: The constant that comes from the two variances: (models, axes).
    """

    linear: Floats
    quadratic: Floats
    mean_terms: Floats
    variance_terms: Floats

    @classmethod
    def of(
        cls, coordinates: Floats, sizes: Ints, speaker_variances: Floats, shared: float
    ) -> "_LogRatio":
        """log p(x | the model's vectors, one speaker) - log p(x | those vectors, two speakers).

        Either way, x and the mean of the model's vectors are jointly normal. Their covariance is
        ψ + α for one speaker, and α for two.

        Args:
            coordinates: Of the enrolment vectors: (vectors, axes).
            sizes: How many consecutive vectors each model has: (models,).
            speaker_variances: ψ: (axes,), or (1,) if all are the same.
            shared: α, the part of the residual's variance that all vectors of a trial share.
        """
        counts = sizes[:, None]
        means = run_sums(coordinates, sizes) / counts
        mean_variances = speaker_variances + shared + (1 - shared) / counts

        def predicted(covariances: Floats | float) -> tuple[Floats, Floats]:
            """The mean and the variance of x, given the model's mean."""
            slopes = covariances / mean_variances
            return slopes * means, 1 + speaker_variances - slopes * covariances

        target_means, target_variances = predicted(speaker_variances + shared)
        impostor_means, impostor_variances = predicted(shared)
        target_linear = target_means / target_variances
        impostor_linear = impostor_means / impostor_variances
        target_terms = np.vecdot(target_linear, target_means)
        impostor_terms = np.vecdot(impostor_linear, impostor_means)
        return cls(
            linear=target_linear - impostor_linear,
            quadratic=(1 / impostor_variances - 1 / target_variances) / 2,
            mean_terms=(impostor_terms - target_terms) / 2,
            variance_terms=np.log(impostor_variances / target_variances) / 2,
        )


@dataclass(frozen=True)
class Plda(DotScorer):
    """A back end whose score is the log-likelihood ratio of Gaussian PLDA.

    The ratio is exact for any number of enrolment vectors. It is linear in a test's [x, x²], so
    it is one dot product.

    With more dimensions than training vectors, the model is kept in the span of those vectors.
    Outside the span, shrinkage has left both covariances spheres, which two numbers describe.

    Attributes:
        transforms: Applied to every vector first.
        mean: Of the transformed training vectors: (dimension,).
        axes: Columns on which the residual's covariance is the identity and the speakers' is
            diagonal: (dimension, size), or (span, size) if there is a `basis`.
        speaker_variances: ψ, that diagonal, largest first: (size,).
        basis: Orthonormal columns that span the training vectors: (dimension, span). None if
            those vectors fill their space.
        outer_deviation: The residual's standard deviation outside the span.
        outer_speaker_variance: The speakers' variance outside the span, as a multiple of the
            residual's. If it is 0, nothing outside the span counts.
        shared_residual: The share of the residual's covariance that both sides of a trial have in
            common, if any.
    """

    transforms: Chain
    mean: Floats
    axes: Floats
    speaker_variances: Floats
    basis: Floats | None = None
    outer_deviation: float = 1.0
    outer_speaker_variance: float = 0.0
    shared_residual: float | None = None

    def coordinates(self, items: Floats) -> tuple[Floats, Floats | None]:
        """Transforms and centres vectors, and whitens their residual.

        Returns:
            Their coordinates on the axes, (vectors, size), and what is left of them outside the
            span, (vectors, dimension). The second is None if it does not count.
        """
        centred = apply_chain(self.transforms, items) - self.mean
        if self.basis is None:
            return centred @ self.axes, None
        in_span = centred.astype(self.basis.dtype) @ self.basis
        if not self.outer_speaker_variance:
            return in_span @ self.axes, None
        outside = (centred - in_span @ self.basis.T) / self.outer_deviation
        return in_span @ self.axes, outside

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """Prepares one model from each run of vectors: the coefficients of a test's [x, x²]."""
        on_axes, outside = self.coordinates(items)
        shared = self.shared_residual or 0.0
        inner = _LogRatio.of(on_axes, sizes, self.speaker_variances, shared)
        columns = [inner.linear, inner.quadratic]
        terms = inner.mean_terms + inner.variance_terms.sum(axis=1)
        if outside is not None and self.basis is not None:
            dimension, span = self.basis.shape
            outer = _LogRatio.of(outside, sizes, np.array([self.outer_speaker_variance]), shared)
            columns += [outer.linear, outer.quadratic]
            terms += outer.mean_terms + outer.variance_terms[:, 0] * (dimension - span)
        return PreparedSide(np.hstack(columns), terms)

    def test(self, items: Floats) -> PreparedSide:
        """Prepares each vector as a test: [x, x²] on the axes, then [x, |x|²] outside the span."""
        on_axes, outside = self.coordinates(items)
        columns = [on_axes, on_axes**2]
        if outside is not None:
            columns += [outside, np.vecdot(outside, outside)[:, None]]
        return PreparedSide(np.hstack(columns), np.zeros(len(items)))
