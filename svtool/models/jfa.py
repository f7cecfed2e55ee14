"""Joint factor analysis: m + V v + U u + D d, with linear scoring (You et al., eqs. 9 and 10)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.models.diagonal import Diagonal
from svtool.models.gmm import Gmm
from svtool.models.statistics import Statistics
from svtool.models.subspace import Subspace, stacked


@dataclass(frozen=True)
class Jfa(DotScorer):
    ubm: Gmm
    voices: Subspace  # V
    channels: Subspace  # U
    residual: Diagonal  # D

    @property
    def aligner(self) -> Gmm:
        return self.ubm

    @cached_property
    def _both(self) -> Subspace:
        return stacked([self.voices, self.channels])

    def speaker_shifts(self, stats: Statistics, sizes: Ints) -> Floats:
        """V v + D d for each run of utterances.

        Each utterance's channel is estimated jointly with a voice, and removed. The run is then
        pooled for v, and what V v leaves gives d.
        """
        channel_factors = self._both.factors(stats)[:, self.voices.rank :]
        pooled = stats.without(self.channels.shifts(channel_factors)).pooled(sizes)
        voice = self.voices.shifts(self.voices.factors(pooled))
        return voice + self.residual.shifts(pooled.without(voice))

    def enrol(self, items: Statistics, sizes: Ints) -> PreparedSide:
        rows = self.speaker_shifts(items, sizes) / self.ubm.variances.astype(np.float32)
        return PreparedSide(rows.reshape(len(sizes), -1), np.zeros(len(sizes)))

    def test(self, items: Statistics) -> PreparedSide:
        """The statistics without their channel, per frame, so that lengths can be compared."""
        sums = items.without(self.channels.shifts(self.channels.factors(items))).centred_sums
        return PreparedSide(
            sums.reshape(len(items), -1) / items.counts.sum(axis=1)[:, None], np.zeros(len(items))
        )
