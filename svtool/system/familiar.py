"""The recordings and speakers that trained or calibrated a system, on which its errors are too few."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from svtool.archives.heard import name_hashes
from svtool.arrays import Flags, Ints


@dataclass(frozen=True)
class Familiar:
    """What a system has heard, as hashes, so that its file gives away no name.

    Attributes:
        recordings: `recording_hash` of each file.
        speakers: `name_hashes` of the speakers. Another corpus may use the same names.
    """

    recordings: Ints
    speakers: Ints

    @classmethod
    def of(
        cls, recordings: Iterable[int], speakers: Iterable[str], earlier: "Familiar | None" = None
    ) -> "Familiar":
        """These, added to any that were heard earlier."""
        heard = cls(np.fromiter(recordings, np.uint64), name_hashes(set(speakers) - {""}))
        earlier = earlier or heard
        return cls(
            np.union1d(heard.recordings, earlier.recordings),
            np.union1d(heard.speakers, earlier.speakers),
        )

    def has_recordings(self, hashes: Ints) -> Flags:
        return np.isin(hashes, self.recordings)

    def has_speakers(self, names: Iterable[str]) -> Flags:
        return np.isin(name_hashes(names), self.speakers)
