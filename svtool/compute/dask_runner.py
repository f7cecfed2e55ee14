"""Map-reduce over blocks of data, on the workers of a Dask cluster."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np
from distributed import Client, Future, KilledWorker

from svtool.compute.allocator import claim_allocator, reusing_all_memory
from svtool.compute.runner import Block, Data, LocalRunner
from svtool.compute.sums import Accumulator, Sums
from svtool.compute.threads import using_threads
from svtool.errors import SvtoolError

POLL_SECONDS = 2


def _run_task(jobs: int, is_our_worker: bool, task: Callable[[], Sums]) -> Sums:
    if is_our_worker:
        claim_allocator()
    with using_threads(jobs), reusing_all_memory():
        return task()


def _reduce_share(
    jobs: int, is_our_worker: bool, blocks: Sequence[Block[Data]], accumulator: Accumulator[Data]
) -> Sums:
    return _run_task(
        jobs, is_our_worker, lambda: LocalRunner().reduce(accumulator, blocks, label="")
    )


def _identity(accumulator: Accumulator[Data]) -> Accumulator[Data]:
    return accumulator


def _added(first: Sums, second: Sums) -> Sums:
    """The total in new arrays, because Dask may use either input again after a worker's death."""
    total = Sums()
    total += first
    total += second
    return total


@dataclass
class DaskRunner:
    """A `Runner` that gives each worker a share of the blocks, and adds their sums on the cluster.

    Attributes:
        client: The connection to the cluster.
        workers: How many were asked for; 0 for a cluster of someone else's, whose size may change.
        jobs: Threads of each task.
        while_waiting: Called every few seconds until a result comes. It may raise to give up.
    """

    client: Client
    workers: int
    jobs: int
    while_waiting: Callable[[], None] = lambda: None

    def reduce(
        self, accumulator: Accumulator[Data], blocks: Sequence[Block[Data]], label: str
    ) -> Sums:
        """The sums of all blocks."""
        # As a task's result the model reaches each worker once. Unlike scattered data, it can be
        # made again if the workers that held it die.
        model = self._submit(_identity, accumulator)
        # Left to itself, Dask queues several shares on the worker that has the model.
        workers = self._worker_of_each_slot()[: len(blocks)]
        edges = np.linspace(0, len(blocks), len(workers) + 1).round().astype(int)
        shares = []
        for worker, (start, stop) in zip(workers, pairwise(edges), strict=True):
            task = partial(_reduce_share, self.jobs, self.workers > 0, blocks[start:stop])
            shares.append(self._submit(task, model, preferred_worker=worker))
        return self._total(shares, label)

    def run(self, tasks: Sequence[Callable[[], Sums]], label: str) -> Sums:
        """Runs tasks that write files, and adds what they return."""
        futures = [
            self._submit(partial(_run_task, self.jobs, self.workers > 0, task)) for task in tasks
        ]
        return self._total(futures, label)

    def _worker_of_each_slot(self) -> list[str | None]:
        """An address for each task that can run at once; None for a worker that is yet to start."""
        workers: list[str | None] = []
        for address, threads in self.client.nthreads().items():
            workers += [address] * threads
        while len(workers) < max(self.workers, 1):
            workers.append(None)
        return workers

    def _submit(
        self,
        function: Callable[..., object],
        *arguments: object,
        preferred_worker: str | None = None,
    ) -> Future:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self.client.submit(
                function,
                *arguments,
                pure=False,
                workers=[preferred_worker] if preferred_worker else None,
                allow_other_workers=preferred_worker is not None,
            )

    def _total(self, futures: list[Future], label: str) -> Sums:
        """Adds the results in pairs, on the workers, so that only one sum comes back."""
        if not futures:
            return Sums()
        while len(futures) > 1:
            totals = [
                self._submit(_added, futures[i], futures[i + 1])
                for i in range(0, len(futures) - 1, 2)
            ]
            if len(futures) % 2:
                totals.append(futures[-1])
            futures = totals
        return self._wait_for(futures[0], label)

    def _wait_for(self, future: Future, label: str) -> Sums:
        while True:
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                self.while_waiting()
            except KilledWorker as error:
                raise SvtoolError(
                    f"Workers keep dying in {label}. Raise --job-memory or --job-time, "
                    "and rerun to resume."
                ) from error
