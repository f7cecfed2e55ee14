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
    """A model of how speakers and channels move the UBM's means, and a scorer of statistics.

    Attributes:
        ubm: Aligns the frames, and gives the means m and the variances Σ.
        voices: V, whose factor v belongs to a speaker.
        channels: U, whose factor u belongs to an utterance.
        residual: D, whose factor d holds what V misses of a speaker.
    """

    ubm: Gmm
    voices: Subspace
    channels: Subspace
    residual: Diagonal

    @property
    def aligner(self) -> Gmm:
        """The mixture that aligns frames for this model."""
        return self.ubm

    @cached_property
    def _voices_and_channels(self) -> Subspace:
        return stacked([self.voices, self.channels])

    def speaker_shifts(self, stats: Statistics, sizes: Ints) -> Floats:
        """The move V v + D d of the means, for each speaker.

        Each utterance's channel is estimated jointly with a voice, and removed. A speaker's
        utterances are then pooled for v, and what V v leaves gives d.

        Args:
            stats: Of the utterances, one speaker after another.
            sizes: The number of utterances of each speaker.

        Returns:
            (speakers, components, dimension).
        """
        joint_factors = self._voices_and_channels.factors(stats)
        channel_factors = joint_factors[:, self.voices.rank :]
        pooled = stats.without(self.channels.shifts(channel_factors)).pooled(sizes)
        voice_shifts = self.voices.shifts(self.voices.factors(pooled))
        return voice_shifts + self.residual.shifts(pooled.without(voice_shifts))

    def enrol(self, items: Statistics, sizes: Ints) -> PreparedSide:
        """The row Σ⁻¹ (V v + D d) of each run of utterances; `sizes` are the lengths of the runs."""
        rows = self.speaker_shifts(items, sizes) / self.ubm.variances.astype(np.float32)
        return PreparedSide(rows.reshape(len(sizes), -1), np.zeros(len(sizes)))

    def test(self, items: Statistics) -> PreparedSide:
        """The row (F - N U u) / T of each test.

        You et al. do not divide by the number of frames T. It lets tests of any length be compared.
        """
        channel_factors = self.channels.factors(items)
        sums = items.without(self.channels.shifts(channel_factors)).centred_sums
        frame_counts = items.counts.sum(axis=1)
        rows = sums.reshape(len(items), -1) / frame_counts[:, None]
        return PreparedSide(rows, np.zeros(len(items)))
