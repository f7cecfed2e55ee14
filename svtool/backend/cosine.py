"""Cosine scoring."""

from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats, Ints, run_sums
from svtool.backend.scorer import DotScorer, PreparedSide
from svtool.backend.transforms import Chain, apply_chain, unit_length


@dataclass(frozen=True)
class Cosine(DotScorer):
    transforms: Chain = ()

    def enrol(self, items: Floats, sizes: Ints) -> PreparedSide:
        """A model is the mean direction of its vectors."""
        return PreparedSide(
            unit_length(run_sums(self.test(items).rows, sizes)), np.zeros(len(sizes))
        )

    def test(self, items: Floats) -> PreparedSide:
        return PreparedSide(unit_length(apply_chain(self.transforms, items)), np.zeros(len(items)))
