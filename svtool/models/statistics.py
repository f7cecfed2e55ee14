"""Baum-Welch statistics, of which every vector is a function."""

from dataclasses import dataclass, replace

import numpy as np

from svtool.arrays import Floats, Ints, run_sums


@dataclass(frozen=True)
class Statistics:
    """The Baum-Welch statistics of several utterances (Jiang and Leung, eqs. 21-23).

    Below, η is a frame's posterior, and x is the frame less the aligning component's mean.

    Attributes:
        counts: N = Σ η: (utterances, components).
        centred_sums: F = Σ η x: (utterances, components, dimension).
        centred_squares: S = Σ η x², shaped like F, or None where nothing needs it.
        seconds: Net speech, which stays on the host: (utterances,).
    """

    counts: Floats
    centred_sums: Floats
    centred_squares: Floats | None
    seconds: Floats

    @classmethod
    def zeros(
        cls, seconds: Floats, shape: tuple[int, ...], second_order: bool, like: Floats | None = None
    ) -> "Statistics":
        """Empty statistics, with a row for each of `seconds`, on the device of `like`.

        `shape` is (components, dimension).
        """
        sums = np.zeros((len(seconds), *shape), np.float32, like=like)
        squares = np.zeros(sums.shape, np.float32, like=like) if second_order else None
        return cls(np.zeros(sums.shape[:2], np.float32, like=like), sums, squares, seconds)

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | Ints) -> "Statistics":
        squares = None if self.centred_squares is None else self.centred_squares[rows]
        return Statistics(self.counts[rows], self.centred_sums[rows], squares, self.seconds[rows])

    @property
    def squares(self) -> Floats:
        """S, for a caller that asked for the second order when these were collected."""
        assert self.centred_squares is not None
        return self.centred_squares

    def pooled(self, sizes: Ints) -> "Statistics":
        """Each run of utterances as if it were one utterance; `sizes` are the lengths of the runs."""
        counts = run_sums(self.counts, sizes)
        sums = run_sums(self.centred_sums, sizes)
        squares = None if self.centred_squares is None else run_sums(self.centred_squares, sizes)
        return Statistics(counts, sums, squares, run_sums(self.seconds, sizes))

    def without(self, shifts: Floats) -> "Statistics":
        """The statistics with F - N × shift for F, as if the shifts were taken from the frames.

        `shifts` are shaped like F. S is dropped.
        """
        sums = self.centred_sums - self.counts[..., None] * shifts
        return replace(self, centred_sums=sums, centred_squares=None)
