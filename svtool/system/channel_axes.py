"""The directions in which channels move a recording's vector.

A microphone, a room or a noise that two recordings share raises their score whoever is speaking.
Their product on these axes tells the calibration how much: it is near 0 unless the two channels are
both strong and alike.
"""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.backend.transforms import diagonalise, unit_length
from svtool.system.fusion import Fusion

SHRINKAGE = 0.2  # of the mean variance, added to both covariances


def _directions(fusion: Fusion, vectors: Floats, centre: Floats) -> Floats:
    """Each member's centred vector at unit length, end to end."""
    return np.hstack([unit_length(part) for part in fusion.member_vectors(vectors - centre)])


def _covariance(directions: Floats) -> Floats:
    covariance = directions.T @ directions / len(directions)
    return covariance + SHRINKAGE * covariance.diagonal().mean() * np.eye(len(covariance))


@dataclass(frozen=True)
class ChannelAxes:
    """Those on which perturbed copies vary most, for how much the recordings themselves do.

    Attributes:
        centre: (dimension,).
        axes: Scaled so that a copy's coordinates have a mean square length of 1: (dimension, axes).
    """

    centre: Floats
    axes: Floats

    @classmethod
    def train(
        cls, fusion: Fusion, recorded: Floats, perturbed: Floats, share: float
    ) -> "ChannelAxes":
        """From the vectors of recordings and of their copies. `share` of the dimensions are kept."""
        centre = np.vstack([recorded, perturbed]).mean(axis=0, dtype=np.float64)
        copies = _directions(fusion, perturbed, centre)
        axes, _ = diagonalise(
            _covariance(copies), _covariance(_directions(fusion, recorded, centre))
        )
        axes = axes[:, : max(1, round(share * len(centre)))]
        return cls(centre, axes / np.sqrt(np.square(copies @ axes).sum(axis=1).mean()))

    def coordinates(self, fusion: Fusion, vectors: Floats) -> Floats:
        """(vectors, axes)."""
        return _directions(fusion, vectors, self.centre) @ self.axes
