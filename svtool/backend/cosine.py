"""Cosine scoring."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain, unit_length


@dataclass(frozen=True)
class Cosine(DotScorer):
    """A back end whose score is the cosine of the angle between a model and a test.

    Attributes:
        transforms: Applied to every vector first.
    """

    transforms: Chain = ()

    def _directions(self, vectors: Floats) -> Floats:
        return unit_length(apply_chain(self.transforms, vectors))

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """Prepares the mean direction of each run of vectors as a model."""
        summed_directions = run_sums(self._directions(items), sizes)
        return PreparedSide(unit_length(summed_directions), np.zeros(len(sizes)))

    def test(self, items: Floats) -> PreparedSide:
        """Prepares the direction of each vector as a test."""
        return PreparedSide(self._directions(items), np.zeros(len(items)))
