"""What an E-step accumulates."""

from typing import Any, Protocol, Self

import numpy as np

from svtool.arrays import Floats


class Sums(dict[str, Floats]):
    """Named float64 arrays that start at zero and add."""

    def array(self, name: str, shape: tuple[int, ...]) -> Floats:
        """The array of that name, to add into in place."""
        if name not in self:
            self[name] = np.zeros(shape)
        return self[name]

    def add(self, **terms: Floats | float) -> None:
        for name, term in terms.items():
            total = self.array(name, np.shape(term))
            total += term

    def __iadd__(self, other: "Sums") -> Self:
        self.add(**other)
        return self


class Accumulator(Protocol):
    def accumulate(self, block: Any, into: Sums) -> None:
        """Adds a block's share. Threads, if any, are the accumulator's own business."""
