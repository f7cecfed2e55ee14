"""What an E-step accumulates."""

from typing import Protocol, Self, TypeVar, cast

import numpy as np

from svtool.arrays import Floats
from svtool.compute.devices import is_on_gpu

Data = TypeVar("Data", contravariant=True)


class Sums(dict[str, Floats]):
    """Named float64 arrays that start at zero and add."""

    def array(self, name: str, shape: tuple[int, ...], like: Floats | None = None) -> Floats:
        """The array of that name, to add into in place. A new one is on the device of `like`."""
        if name not in self:
            self[name] = np.zeros(shape, like=like)
        return self[name]

    def add(self, **terms: Floats | float) -> None:
        """Adds each term to the array of its name."""
        for name, term in terms.items():
            values = cast(Floats, term) if is_on_gpu(term) else np.asarray(term)
            total = self.array(name, values.shape, like=values)
            total += values

    def __iadd__(self, other: "Sums") -> Self:
        self.add(**other)
        return self


class Accumulator(Protocol[Data]):
    """Anything that reduces blocks of data to sums, such as a model in its E-step."""

    def accumulate(self, block: Data, into: Sums) -> None:
        """Adds one block's terms to the sums. It may use the threads to do so."""
