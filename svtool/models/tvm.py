"""The total variability model, which gives i-vectors."""

from dataclasses import dataclass

from svtool.models.gmm import Gmm
from svtool.models.subspace import Subspace


@dataclass(frozen=True)
class Tvm:
    """An i-vector extractor (Jiang and Leung, eq. 20).

    Attributes:
        ubm: Aligns the frames, and gives the means μ.
        subspace: V and Ψ. An utterance's i-vector is the posterior mean of its factor.
    """

    ubm: Gmm
    subspace: Subspace

    @property
    def aligner(self) -> Gmm:
        """The mixture that aligns frames for this model."""
        return self.ubm
