"""Scoring with Gaussian PLDA, on axes where the residual is white and the speakers' is diagonal."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain


def _ratio(sums: Floats, sizes: Ints, prior: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """log N(x; mean, own) - log N(x; 0, 1 + prior) on each axis, given a model's summed vectors.

    Returns the coefficients of x and x², the term from the mean, and that from the variances.
    """
    posterior = prior / (1 + sizes[:, None] * prior)
    means, own, anyone = posterior * sums, 1 + posterior, 1 + prior
    linear = means / own
    return (
        linear,
        (1 / anyone - 1 / own) / 2,
        -np.vecdot(linear, means) / 2,
        np.log(anyone / own) / 2,
    )


@dataclass(frozen=True)
class Plda(DotScorer):
    """With more dimensions than training vectors, `axes` lie in the vectors' span, `basis`.

    Outside it shrinkage has left both covariances spheres, which two numbers describe.
    """

    transforms: Chain
    mean: Floats  # (dimension,)
    axes: Floats  # (dimension or span, size)
    speaker_variances: Floats  # (size,)
    basis: Floats | None = None  # (dimension, span)
    outer_deviation: float = 1.0
    outer_speaker_variance: float = 0.0

    def coordinates(self, items: Floats) -> tuple[Floats, Floats | None]:
        """Coordinates on the axes, and the white remainder outside the span if it counts."""
        centred = apply_chain(self.transforms, items) - self.mean
        if self.basis is None:
            return centred @ self.axes, None
        inner = centred.astype(self.basis.dtype) @ self.basis
        if not self.outer_speaker_variance:
            return inner @ self.axes, None
        return inner @ self.axes, (centred - inner @ self.basis.T) / self.outer_deviation

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """The exact likelihood ratio for any number of vectors, which is linear in [x, x²]."""
        inner, outer = self.coordinates(items)
        *rows, terms, norms = _ratio(run_sums(inner, sizes), sizes, self.speaker_variances)
        terms += norms.sum(axis=1)
        if outer is not None and self.basis is not None:
            prior = np.array([self.outer_speaker_variance])
            *outer_rows, outer_terms, norms = _ratio(run_sums(outer, sizes), sizes, prior)
            rows += outer_rows
            terms += outer_terms + norms[:, 0] * (self.basis.shape[0] - self.basis.shape[1])
        return PreparedSide(np.hstack(rows), terms)

    def test(self, items: Floats) -> PreparedSide:
        inner, outer = self.coordinates(items)
        rows = [inner, inner**2]
        if outer is not None:
            rows += [outer, np.vecdot(outer, outer)[:, None]]
        return PreparedSide(np.hstack(rows), np.zeros(len(items)))
