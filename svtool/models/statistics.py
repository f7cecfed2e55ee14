"""Baum-Welch statistics, of which every vector is a function."""

from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Floats, Ints, run_sums


@dataclass(frozen=True)
class Statistics:
    """Of several utterances, about the means of the model that aligned them (A, eqs. 21-23)."""

    counts: Floats  # N: (utterances, components)
    centred_sums: Floats  # F: (utterances, components, dimension)
    centred_squares: Floats | None  # S: like F, or None where nothing needs it
    seconds: Floats  # net speech: (utterances,)

    @classmethod
    def zeros(cls, seconds: Floats, shape: tuple[int, ...], second_order: bool) -> "Statistics":
        """`shape` is that of the aligning model's means."""
        sums = np.zeros((len(seconds), *shape), np.float32)
        squares = np.zeros(sums.shape, np.float32) if second_order else None
        return cls(np.zeros(sums.shape[:2], np.float32), sums, squares, seconds)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Ints) -> "Statistics":
        squares = None if self.centred_squares is None else self.centred_squares[rows]
        return Statistics(self.counts[rows], self.centred_sums[rows], squares, self.seconds[rows])

    @property
    def squares(self) -> Floats:
        """S, for code that asked for it."""
        assert self.centred_squares is not None
        return self.centred_squares

    def pooled(self, sizes: Ints) -> "Statistics":
        """The statistics of each run of utterances, as if it were one utterance."""
        sums = run_sums(self.centred_sums, sizes)
        squares = None if self.centred_squares is None else run_sums(self.centred_squares, sizes)
        return Statistics(
            run_sums(self.counts, sizes), sums, squares, run_sums(self.seconds, sizes)
        )

    def without(self, shifts: Floats) -> "Statistics":
        """The first-order statistics of frames from which each utterance's shift was taken."""
        sums = self.centred_sums - self.counts[..., None] * shifts
        return replace(self, centred_sums=sums, centred_squares=None)
