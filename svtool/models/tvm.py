"""The total variability model, which gives i-vectors."""

from dataclasses import dataclass

from svtool.models.gmm import Gmm
from svtool.models.subspace import Subspace


@dataclass(frozen=True)
class Tvm:
    ubm: Gmm
    subspace: Subspace

    @property
    def aligner(self) -> Gmm:
        return self.ubm
