"""Symmetric positive definite matrices, packed: stored as their upper triangles, row by row."""

from functools import cache

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.compute import lapack
from svtool.errors import SvtoolError


def length(size: int) -> int:
    """The number of packed elements of a (size, size) matrix."""
    return size * (size + 1) // 2


@cache
def triangle(size: int) -> Ints:
    """The position of each packed element in a flattened (size, size) matrix."""
    return np.flatnonzero(np.triu(np.ones((size, size), bool)))


def unpack(packed: Floats, size: int) -> Floats:
    """The whole (size, size) matrix of one packed triangle."""
    square = np.zeros((size, size), packed.dtype)
    square.reshape(-1)[triangle(size)] = packed
    return square + np.triu(square, 1).T


def solve(matrices: Floats, sides: Floats, ridge: float, moments: bool = False) -> Floats:
    """Solves (A + ridge I) x = b in place, and returns each log |A + ridge I|.

    This is `lapack.solve_packed`, which gives the shapes, with an error for the user if a
    subspace's matrix is singular.
    """
    try:
        return lapack.solve_packed(matrices, sides, ridge, moments)
    except np.linalg.LinAlgError:
        raise SvtoolError(
            f"A subspace of rank {sides.shape[2]} is numerically singular on these data. "
            "Lower the rank, or train on more utterances."
        ) from None
