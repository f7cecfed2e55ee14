"""Names for array types, and the few array operations that every layer needs."""

import hashlib
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

# These two tell the reader what an array holds. NumPy's stubs lose the type in mixed arithmetic.
Floats = NDArray[Any]
Ints = NDArray[Any]
Flags = NDArray[np.bool_]
Strings = NDArray[np.object_]


def divide_up(number: int, divisor: int) -> int:
    """The quotient of two integers, rounded up."""
    return (number + divisor - 1) // divisor


def slices(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices that cover range(length). All but the last hold `step` items."""
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def weighted_slices(weights: Ints | Floats, budget: float) -> list[slice]:
    """Consecutive slices of nearly equal weight, each over `budget` by one item at most."""
    total = max(float(np.sum(weights)), 1e-300)  # above zero, because a share of it divides
    slice_count = max(1, np.ceil(total / budget))
    weight_before = np.cumsum(weights) - weights
    slice_of_item = weight_before // (total / slice_count)
    starts = np.flatnonzero(np.diff(slice_of_item, prepend=-1)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(weights)])]


def spread_runs(length: int, count: int, run: int = 4) -> Ints:
    """About `count` positions in range(length), evenly spread in runs, which are quicker to read."""
    if count + run >= length:
        return np.arange(length)
    starts = np.linspace(0, length - run, divide_up(count, run)).astype(int)
    return (starts[:, None] + np.arange(run)).ravel()


def offsets_of(lengths: Ints | list[int]) -> Ints:
    """Where each of several pieces starts when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def groups_of(labels: Ints) -> list[Ints]:
    """The positions that hold each distinct label, in the labels' sorted order."""
    if not len(labels):
        return []
    order = np.argsort(labels, kind="stable")
    boundaries = np.flatnonzero(np.diff(labels[order])) + 1
    return np.split(order, boundaries)


def runs_of(flags: Flags) -> Ints:
    """Where each run of true flags starts, and where it stops: (runs, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def keyed_random(seed: int, *keys: object) -> np.random.Generator:
    """A generator that depends on the seed and keys alone, not on the order of the work."""
    digest = hashlib.sha256(repr((seed, *map(str, keys))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


def run_sums(rows: Floats, sizes: Ints) -> Floats:
    """The sum of each run of consecutive rows; `sizes` are the lengths of the runs.

    If every run is one row, the result is `rows` itself, not a copy.
    """
    if len(sizes) == len(rows):
        return rows
    return np.stack([rows[start:stop].sum(axis=0) for start, stop in pairwise(offsets_of(sizes))])
