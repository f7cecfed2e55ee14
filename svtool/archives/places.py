"""Where each utterance's rows lie in the files of an archive."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Ints


@dataclass(frozen=True)
class Places:
    """Ranges of rows in numbered files. Each array has an entry for each range.

    Attributes:
        file_indices: Which of the archive's files holds the range.
        starts: Its first row.
        stops: The row after its last.
    """

    file_indices: Ints
    starts: Ints
    stops: Ints

    @classmethod
    def of_offsets(cls, offsets: Ints) -> "Places":
        """The ranges between consecutive offsets, all in file 0."""
        return cls(np.zeros(len(offsets) - 1, np.int64), offsets[:-1], offsets[1:])

    @classmethod
    def join(cls, by_file: Sequence["Places"]) -> "Places":
        """The ranges of several single files, which are numbered in the order given."""
        return cls(
            np.repeat(np.arange(len(by_file)), [len(places) for places in by_file]),
            np.concatenate([places.starts for places in by_file]),
            np.concatenate([places.stops for places in by_file]),
        )

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | Ints) -> "Places":
        return Places(self.file_indices[rows], self.starts[rows], self.stops[rows])

    @property
    def lengths(self) -> Ints:
        """The number of rows in each range."""
        return self.stops - self.starts

    def merged(self) -> "Places":
        """The same rows in the same order, with neighbouring ranges made into one."""
        if len(self) < 2:
            return self
        other_file = self.file_indices[1:] != self.file_indices[:-1]
        gap = self.starts[1:] != self.stops[:-1]
        breaks = other_file | gap  # between each range and the next
        opens_run = np.concatenate([[True], breaks])
        closes_run = np.concatenate([breaks, [True]])
        return Places(self.file_indices[opens_run], self.starts[opens_run], self.stops[closes_run])
