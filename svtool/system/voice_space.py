"""One short vector for a voice, on the axes of the members' PLDA models.

Diarisation works in it, and searches of large sets use it to find the few pairs worth scoring.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, slices
from svtool.backend.plda import Plda
from svtool.backend.transforms import apply_chain, unit_length
from svtool.compute.threads import thread_each
from svtool.embedders.network import NetworkEmbedder
from svtool.system.fusion import Fusion, Member

MOST_AXES = 128  # of a member; speakers differ little on the rest
ROWS_PER_BLOCK = 512  # so that a block stays in the cache


def _plda_of(member: Member) -> Plda | None:
    """Its last Gaussian PLDA, which in the default plan is trained on every example."""
    return next((each for each in reversed(member.scorers) if isinstance(each, Plda)), None)


def _speaker_variances(member: Member) -> Floats:
    plda = _plda_of(member)
    return plda.speaker_variances[:MOST_AXES] if plda else np.ones(member.dimension)


def _coordinates(member: Member, vectors: Floats) -> Floats:
    """A member with no PLDA is taken to vary as much within speakers as between them."""
    if plda := _plda_of(member):
        on_axes, _ = replace(plda, axes=plda.axes[:, :MOST_AXES]).coordinates(vectors)
        return on_axes
    directions = unit_length(apply_chain(member.scorers[-1].transforms, vectors))
    return directions * np.sqrt(2 * directions.shape[1])


@dataclass(frozen=True)
class VoiceSpace:
    """Axes on which a speaker's recordings have a variance of 1.

    Attributes:
        fusion: The members that give them.
        columns: Where those members' vectors lie in the whole branch's.
    """

    fusion: Fusion
    columns: slice

    @classmethod
    def of(cls, fusion: Fusion) -> "VoiceSpace":
        """Of a branch's members; but of its last alone if that is a network, which needs no help."""
        last = fusion.members[-1]
        if isinstance(last.embedder, NetworkEmbedder):
            alone = Fusion((last,), np.ones(len(last.scorers)))
            return cls(alone, slice(fusion.dimension - last.dimension, None))
        return cls(fusion, slice(None))

    @cached_property
    def speaker_variances(self) -> Floats:
        """The variance between speakers on each axis: (axes,)."""
        return np.concatenate([_speaker_variances(member) for member in self.fusion.members])

    def coordinates(self, vectors: Floats) -> Floats:
        """Of a branch's vectors: float32 (vectors, axes)."""
        coordinates = np.empty((len(vectors), len(self.speaker_variances)), np.float32)

        def fill(rows: slice) -> None:
            parts = self.fusion.member_vectors(vectors[rows, self.columns])
            coordinates[rows] = np.hstack(list(map(_coordinates, self.fusion.members, parts)))

        thread_each(fill, slices(len(vectors), ROWS_PER_BLOCK))
        return coordinates

    def directions(self, vectors: Floats) -> Floats:
        """Unit vectors whose products rank pairs nearly as the branch does: float32 (vectors, axes)."""
        variances = self.speaker_variances
        directions = self.coordinates(vectors)
        directions *= np.sqrt(variances / (1 + 2 * variances)).astype(
            np.float32
        )  # as in PLDA's ratio
        directions /= np.sqrt(np.vecdot(directions, directions))[:, None] + np.float32(1e-12)
        return directions
