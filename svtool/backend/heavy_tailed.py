"""Heavy-tailed PLDA in its fast variational form (Silnova, Brümmer and others, 2018).

Each vector's residual has its precision scaled by a Gamma variable. That scale, b, is estimated
from the part of the vector outside the speakers' subspace, and the rest is Gaussian PLDA.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums, slices
from svtool.backend.scorer import PairScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain


@dataclass(frozen=True)
class HeavyTailedPlda(PairScorer):
    transforms: Chain
    mean: Floats
    axes: Floats  # (dimension, dimension): the residual is white on them, the speakers' come first
    speaker_variances: Floats  # (rank,)
    degrees: float  # ν

    def scales(self, centred: Floats) -> Floats:
        """b, for transformed and centred vectors."""
        outside = centred @ self.axes[:, len(self.speaker_variances) :]
        return (self.degrees + outside.shape[1]) / (self.degrees + np.vecdot(outside, outside))

    def _log_evidence(self, rows: Floats) -> Floats:
        """For rows of [Σ b Vᵀ W x, Σ b], the log of the speaker's factor integrated out."""
        precisions = 1 + rows[..., -1:] * self.speaker_variances
        return (rows[..., :-1] ** 2 / precisions - np.log(precisions)).sum(axis=-1) / 2

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        centred = apply_chain(self.transforms, items) - self.mean
        inside = (
            centred @ self.axes[:, : len(self.speaker_variances)] * np.sqrt(self.speaker_variances)
        )
        rows = run_sums(
            np.column_stack([inside, np.ones(len(items))]) * self.scales(centred)[:, None], sizes
        )
        return PreparedSide(rows, -self._log_evidence(rows))

    def test(self, items: Floats) -> PreparedSide:
        return self.enrol(items, np.ones(len(items), int))

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        scores = enrol.terms[models] + test.terms[tests]
        for part in slices(len(scores), max(1, 2**15 // enrol.rows.shape[1])):
            scores[part] += self._log_evidence(enrol.rows[models[part]] + test.rows[tests[part]])
        return scores
