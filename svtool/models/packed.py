"""Batches of symmetric positive definite matrices, stored as their upper triangles row by row."""

from functools import cache
from typing import Any

import numpy as np
from scipy.linalg import cython_blas, cython_lapack

from svtool.arrays import Floats, Ints
from svtool.compute.kernels import kernel, routine
from svtool.errors import SvtoolError

BASE_BLOCK = 28  # the most that trtri inverts; it runs at a tenth of trmm's speed


@cache
def _inversion_plan(size: int) -> Ints:
    """Rows of (start, first half, second half) that invert a triangle by halves, smallest first."""
    if size <= BASE_BLOCK:
        return np.array([[0, size, 0]], np.int32)
    half = (size // 2 + 4) // 8 * 8
    second = _inversion_plan(size - half) + np.array([half, 0, 0])
    return np.vstack([_inversion_plan(half), second, [0, half, size - half]]).astype(np.int32)


@cache
def triangle(size: int) -> Ints:
    """Where a flattened square matrix keeps the packed elements."""
    return np.flatnonzero(np.triu(np.ones((size, size), bool)))


def unpack(packed: Floats, size: int) -> Floats:
    square = np.zeros((size, size), packed.dtype)
    square.reshape(-1)[triangle(size)] = packed
    return square + np.triu(square, 1).T


@kernel
def _solve(
    routines: tuple[Any, ...],
    matrices: Floats,
    sides: Floats,
    ridge: np.float32,
    moments: bool,
    plan: Ints,
    square: Floats,
    letters: Ints,
    sizes: Ints,
    signs: Floats,
    log_determinants: Floats,
) -> bool:
    potrf, potrs, trsv, trtri, trmm, lauum = routines
    # Fortran takes every argument by address, and reads our upper triangle as its lower one.
    a, n, one = square.ctypes.data, sizes.ctypes.data, signs.ctypes.data
    lower = left = letters.ctypes.data
    right, plain, minus_one = lower + np.uint64(1), lower + np.uint64(2), one + np.uint64(4)
    right_sides, info = n + np.uint64(4), n + np.uint64(8)
    size = len(square)
    for item in range(len(matrices)):
        start = 0
        for i in range(size):
            packed_row, row = matrices[item, start:], square[i, i:]
            for j in range(size - i):
                row[j] = packed_row[j]
            row[0] += ridge
            start += size - i
        potrf(lower, n, a, n, info)
        if sizes[2]:
            return False
        for i in range(size):
            log_determinants[item] += 2 * np.log(square[i, i])
        side = sides[item].ctypes.data
        if sizes[1] > 1:
            potrs(lower, n, right_sides, a, n, side, n, info)
        else:  # potrs would first repack the whole triangle
            trsv(lower, plain, plain, n, a, n, side, right_sides)
            trsv(lower, plain + np.uint64(1), plain, n, a, n, side, right_sides)
        if not moments:
            continue
        for step in range(len(plan)):
            first = a + np.uint64(4 * plan[step, 0] * (size + 1))
            width = plan.ctypes.data + np.uint64(12 * step + 4)
            if plan[step, 2] == 0:
                trtri(lower, plain, width, first, n, info)
                continue
            height, corner = width + np.uint64(4), first + np.uint64(4 * plan[step, 1])
            second = corner + np.uint64(4 * plan[step, 1] * size)
            trmm(right, lower, plain, plain, height, width, minus_one, first, n, corner, n)
            trmm(left, lower, plain, plain, height, width, one, second, n, corner, n)
        lauum(lower, n, a, n, info)
        start = 0
        for i in range(size):
            packed_row, row, mean = matrices[item, start:], square[i, i:], sides[item, 0, i:]
            leading = mean[0]
            for j in range(size - i):
                packed_row[j] = row[j] + leading * mean[j]
            start += size - i
    return True


def solve(matrices: Floats, sides: Floats, ridge: float, moments: bool = False) -> Floats:
    """Replaces `sides` (batch, k, size) with x = (A + ridge I)⁻¹ b. Returns log |A + ridge I|.

    With `moments`, each matrix becomes (A + ridge I)⁻¹ + x xᵀ. All arrays are contiguous float32.
    """
    size, log_determinants = sides.shape[2], np.zeros(len(matrices))
    routines = (
        routine(cython_lapack, "spotrf", 5),
        routine(cython_lapack, "spotrs", 8),
        routine(cython_blas, "strsv", 8),
        routine(cython_lapack, "strtri", 6),
        routine(cython_blas, "strmm", 11),
        routine(cython_lapack, "slauum", 5),
    )
    scratch = (
        _inversion_plan(size),
        np.zeros((size, size), np.float32),
        np.array(list(b"LRNT"), np.uint8),
        np.array([size, sides.shape[1], 0], np.int32),
        np.array([1, -1], np.float32),
    )
    if not _solve(
        routines, matrices, sides, np.float32(ridge), moments, *scratch, log_determinants
    ):
        raise SvtoolError(
            f"A subspace of rank {size} is numerically singular on these data. Lower the rank, "
            "or train on more utterances."
        )
    return log_determinants
