"""Map-reduce over blocks of data."""

from collections.abc import Callable, Sequence
from operator import call
from typing import Any, Protocol

from svtool.compute.progress import progress
from svtool.compute.sums import Accumulator, Sums
from svtool.compute.threads import read_ahead

# A small, picklable description of some data. Calling it reads the data.
Block = Callable[[], Any]


class Runner(Protocol):
    def reduce(self, accumulator: Accumulator, blocks: Sequence[Block], label: str) -> Sums:
        """The sums of all blocks."""

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        """Runs tasks that write files, and adds what they return."""


class LocalRunner:
    """Takes the blocks in order in this process, so there is one copy of the sums."""

    def reduce(self, accumulator: Accumulator, blocks: Sequence[Block], label: str) -> Sums:
        sums = Sums()
        for block in progress(read_ahead(call, blocks), label, len(blocks)):
            accumulator.accumulate(block, sums)
        return sums

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        sums = Sums()
        for task in progress(tasks, label):
            sums += task()
        return sums
