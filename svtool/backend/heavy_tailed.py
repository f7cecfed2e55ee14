"""Scoring with heavy-tailed PLDA.

The model is that of Kenny, "Bayesian speaker verification with heavy-tailed priors", 2010, in the
form of Silnova et al., "Fast variational Bayes for heavy-tailed PLDA applied to i-vectors and
x-vectors", 2018:

    x = mean + V y + ε        y ~ N(0, I)        ε ~ N(0, (λ W)⁻¹)        λ ~ Gamma(ν / 2, ν / 2)

Each vector has a λ of its own. Its estimate, b, comes from the part of the vector that lies
outside the speakers' subspace. Given b, the rest is Gaussian PLDA.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums
from svtool.backend.scorer import PairScorer, PreparedSide, cache_sized_slices
from svtool.backend.transforms import Chain, apply_chain


@dataclass(frozen=True)
class HeavyTailedPlda(PairScorer):
    """A back end whose score is the log-likelihood ratio of heavy-tailed PLDA.

    A row of a side is [Σ b Vᵀ W x, Σ b] over its vectors, so the sum of two rows pools their
    vectors. Its term is minus the log evidence of those vectors alone.

    Attributes:
        transforms: Applied to every vector first.
        mean: Of the transformed training vectors: (dimension,).
        axes: Columns on which W is the identity and V Vᵀ is diagonal. The first `rank` of them
            span the speakers' subspace: (dimension, dimension).
        speaker_variances: The diagonal of V Vᵀ on those first axes, largest first: (rank,).
        degrees: ν, the degrees of freedom. The fewer, the heavier the tails.
        subspace_rank: Of V, if shrinkage has given the speakers some variance on every axis. Then
            `speaker_variances` has one for each, and b comes from the axes after these.
    """

    transforms: Chain
    mean: Floats
    axes: Floats
    speaker_variances: Floats
    degrees: float
    subspace_rank: int | None = None

    @property
    def rank(self) -> int:
        """The number of axes on which speakers differ."""
        return len(self.speaker_variances)

    def scales(self, centred: Floats) -> Floats:
        """Each vector's precision scale, b = (ν + dimension - rank) / (ν + its distance² from V).

        Args:
            centred: Transformed vectors, less the mean: (vectors, dimension).
        """
        outside = centred @ self.axes[:, self.subspace_rank or self.rank :]
        if self.subspace_rank:
            outside /= np.sqrt(1 + self.speaker_variances[self.subspace_rank :])
        return (self.degrees + outside.shape[1]) / (self.degrees + np.vecdot(outside, outside))

    def _log_evidence(self, rows: Floats) -> Floats:
        """The log-likelihood that each row's vectors share one y, less what cancels in a ratio."""
        projections = rows[..., : self.rank]  # Σ b Vᵀ W x
        summed_scales = rows[..., self.rank :]  # Σ b
        precisions = 1 + summed_scales * self.speaker_variances  # of y's posterior
        return (projections**2 / precisions - np.log(precisions)).sum(axis=-1) / 2

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """Prepares one model from each run of vectors, each vector weighted by its b."""
        centred = apply_chain(self.transforms, items) - self.mean
        projections = centred @ self.axes[:, : self.rank] * np.sqrt(self.speaker_variances)
        unweighted = np.column_stack([projections, np.ones(len(items))])
        rows = run_sums(unweighted * self.scales(centred)[:, None], sizes)
        return PreparedSide(rows, -self._log_evidence(rows))

    def test(self, items: Floats) -> PreparedSide:
        """Prepares each vector as a test, which is the same as a model of one vector."""
        return self.enrol(items, np.ones(len(items), int))

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        """For each pair, the log evidence of both sides together, less that of each alone."""
        scores = enrol.terms[models] + test.terms[tests]
        for part in cache_sized_slices(len(scores), enrol):
            scores[part] += self._log_evidence(enrol.rows[models[part]] + test.rows[tests[part]])
        return scores
