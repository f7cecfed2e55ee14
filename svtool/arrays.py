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


def slices(length: int, step: int) -> Iterator[slice]:
    """Consecutive slices of `step` that cover range(length)."""
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def weighted_slices(weights: Ints | Floats, budget: float) -> list[slice]:
    """Consecutive slices of nearly equal weight, each over `budget` by one item at most."""
    starts = np.cumsum(weights) - weights
    total = max(float(np.sum(weights)), 1e-300)
    edges = np.flatnonzero(np.diff(starts // (total / max(1, np.ceil(total / budget))), prepend=-1))
    return [slice(a, b) for a, b in pairwise([*edges.tolist(), len(weights)])]


def offsets_of(lengths: Ints | list[int]) -> Ints:
    """Where each of several pieces starts when laid end to end, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def groups_of(labels: Ints) -> list[Ints]:
    """The positions that hold each distinct label, in the labels' sorted order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def keyed_random(seed: int, *keys: object) -> np.random.Generator:
    """A generator that depends on the seed and keys alone, not on the order of the work."""
    digest = hashlib.sha256(repr((seed, *map(str, keys))).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest[:16]))


def run_sums(rows: Floats, sizes: Ints) -> Floats:
    """The sum of each run of rows; `sizes` are the lengths of the runs."""
    if len(sizes) == len(rows):
        return rows
    return np.array([rows[start:stop].sum(axis=0) for start, stop in pairwise(offsets_of(sizes))])
