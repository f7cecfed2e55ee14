"""Symmetric positive definite matrices, packed: stored as their upper triangles, row by row."""

from functools import cache

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.compute import lapack
from svtool.compute.devices import (
    cholesky_on_gpu,
    device_of,
    identity_like,
    is_on_gpu,
    solve_lower_on_gpu,
    to_device,
)
from svtool.errors import SvtoolError


def length(size: int) -> int:
    """The number of packed elements of a (size, size) matrix."""
    return size * (size + 1) // 2


@cache
def _places_in_square(size: int, device: str) -> Ints:
    """The position of each packed element in a flattened (size, size) matrix."""
    return to_device(np.flatnonzero(np.triu(np.ones((size, size), bool))), device)


@cache
def _places_in_triangle(size: int, device: str) -> Ints:
    """The packed position of each element of a matrix: (size, size)."""
    places = np.zeros((size, size), np.intp)
    places[np.triu_indices(size)] = np.arange(length(size))
    return to_device(np.maximum(places, places.T), device)


def pack(squares: Floats) -> Floats:
    """The triangles of symmetric matrices, (..., size, size)."""
    *batch, size, _ = squares.shape
    return squares.reshape(*batch, -1).take(_places_in_square(size, device_of(squares)), axis=-1)


def unpack(packed: Floats, size: int) -> Floats:
    """The whole matrices, (..., size, size), of packed triangles."""
    return packed.take(_places_in_triangle(size, device_of(packed)), axis=-1)


def _solve_on_gpu(matrices: Floats, sides: Floats, ridge: float, moments: bool) -> Floats:
    """`lapack.solve_packed`, by routines that take the whole batch at once."""
    size = sides.shape[2]
    identity = identity_like(matrices, size)
    roots = cholesky_on_gpu(unpack(matrices, size) + ridge * identity)
    halfway = solve_lower_on_gpu(roots, sides.mT)
    sides[...] = solve_lower_on_gpu(roots, halfway, transposed=True).mT
    if moments:
        inverse_roots = solve_lower_on_gpu(roots, np.broadcast_to(identity, roots.shape))
        matrices[...] = pack(inverse_roots.mT @ inverse_roots + sides.mT * sides)
    return 2 * np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1, dtype=np.float64)


def solve(matrices: Floats, sides: Floats, ridge: float, moments: bool = False) -> Floats:
    """Solves (A + ridge I) x = b in place, and returns each log |A + ridge I|.

    This is `lapack.solve_packed`, which gives the shapes, on either device and with an error for
    the user if a subspace's matrix is singular.
    """
    solve_here = _solve_on_gpu if is_on_gpu(matrices) else lapack.solve_packed
    try:
        return solve_here(matrices, sides, ridge, moments)
    except np.linalg.LinAlgError:
        raise SvtoolError(
            f"A subspace of rank {sides.shape[2]} is numerically singular on these data. "
            "Lower the rank, or train on more utterances."
        ) from None
