"""Map-reduce over blocks of data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from svtool.compute.progress import progress
from svtool.compute.sums import Accumulator, Sums
from svtool.compute.threads import read_ahead

Data = TypeVar("Data")

# A small, picklable description of some data. Calling it reads the data.
Block = Callable[[], Data]


@dataclass
class HeldBlock(Generic[Data]):
    """A `Block` that is read only once in a process, and then stays in its memory."""

    read: Block[Data]
    _data: Data | None = None

    def __call__(self) -> Data:
        if self._data is None:
            self._data = self.read()
        return self._data


class Runner(Protocol):
    """Where the passes of a training run: in this process, or on a cluster.

    A `label` names the pass in a progress bar or an error.
    """

    def reduce(
        self, accumulator: Accumulator[Data], blocks: Sequence[Block[Data]], label: str
    ) -> Sums:
        """The sums of all blocks."""

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        """Runs tasks that write files, and adds what they return."""


class LocalRunner:
    """A `Runner` that takes the blocks in order in this process, with one copy of the sums."""

    def reduce(
        self, accumulator: Accumulator[Data], blocks: Sequence[Block[Data]], label: str
    ) -> Sums:
        """The sums of all blocks. Each is read while the one before it is accumulated."""
        sums = Sums()
        for data in progress(read_ahead(lambda block: block(), blocks), label, len(blocks)):
            accumulator.accumulate(data, sums)
        return sums

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        """Runs tasks that write files, and adds what they return."""
        sums = Sums()
        for task in progress(tasks, label):
            sums += task()
        return sums
