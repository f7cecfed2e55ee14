"""Loops over many small matrices that call BLAS and LAPACK without the GIL.

A loop in Python would wait for the GIL after every small call, so these kernels call SciPy's
routines by address. This is the only module that takes a raw pointer. Each public function checks
its arrays first, because neither compiled code nor the routines check bounds.

Fortran takes every argument by address, so a number or a letter goes in an array of one element.
It reads matrices by columns, so it sees the transpose of ours.

The kernels use no constant or helper of another file: numba's cache would not notice its change.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from types import ModuleType

import numpy as np
from scipy.linalg import cython_blas, cython_lapack

from svtool.arrays import Floats, Ints
from svtool.compute.kernels import kernel

Routine = Callable[..., None]  # takes addresses

LARGEST_TRTRI_BLOCK = 28  # trtri runs at a tenth of trmm's speed, so larger triangles are halved

_LOWER = np.array([ord("L")], np.uint8)
_LEFT = np.array([ord("L")], np.uint8)
_RIGHT = np.array([ord("R")], np.uint8)
_PLAIN = np.array([ord("N")], np.uint8)  # not transposed
_TRANSPOSED = np.array([ord("T")], np.uint8)
_NOT_UNIT = np.array([ord("N")], np.uint8)  # of a triangle's diagonal
_UNIT_STRIDE = np.array([1], np.int32)
_ZERO = np.array([0], np.float32)
_ONE = np.array([1], np.float32)
_MINUS_ONE = np.array([-1], np.float32)


@cache
def _routine(library: ModuleType, name: str, argument_count: int) -> Routine:
    """A routine of SciPy's cython_blas or cython_lapack.

    It goes to a kernel as an argument, because a kernel with a global pointer cannot be cached.
    """
    from numba.extending import get_cython_function_address

    address = get_cython_function_address(library.__name__, name)
    argument_types = [ctypes.c_void_p] * argument_count
    return ctypes.CFUNCTYPE(None, *argument_types)(address)


def _fortran_integer(value: int) -> Ints:
    return np.array([value], np.int32)


def _require_shape(name: str, array: np.ndarray, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, not {array.shape}")


def _require_axes(name: str, array: np.ndarray, axes: int) -> None:
    if array.ndim != axes:
        raise ValueError(f"{name} must be {axes}-dimensional, not of the shape {array.shape}")


def _require_dtype(name: str, array: np.ndarray, dtype: type[np.generic]) -> None:
    if array.dtype != dtype:
        raise ValueError(f"{name} must hold {np.dtype(dtype)}, not {array.dtype}")


def _require_buffer(name: str, array: np.ndarray) -> None:
    """Refuses an array that a routine could not write to through its address."""
    _require_dtype(name, array, np.float32)
    if not (array.flags.c_contiguous and array.flags.aligned):
        raise ValueError(f"{name} must be contiguous and aligned")
    if not array.flags.writeable:
        raise ValueError(f"{name} must be writable")


@cache
def _inversion_plan(size: int) -> tuple[Ints, Ints, Ints]:
    """The steps that invert a triangle by halves, with each block after its two halves.

    Returns:
        For each step: where its block starts on the diagonal, the size of the block's first half,
        and that of its second, which is 0 for a block that is inverted whole.
    """
    starts, first_sizes, second_sizes = [], [], []

    def add_block(start: int, length: int) -> None:
        first_size = length
        if length > LARGEST_TRTRI_BLOCK:
            first_size = (length // 2 + 4) // 8 * 8  # the multiple of 8 that is nearest to half
            add_block(start, first_size)
            add_block(start + first_size, length - first_size)
        starts.append(start)
        first_sizes.append(first_size)
        second_sizes.append(length - first_size)

    add_block(0, size)
    return (
        np.array(starts, np.int32),
        np.array(first_sizes, np.int32),
        np.array(second_sizes, np.int32),
    )


@kernel
def _solve_packed(
    routines: tuple[Routine, ...],
    matrices: Floats,
    sides: Floats,
    ridge: np.float32,
    moments: bool,
    plan: tuple[Ints, Ints, Ints],
    square: Floats,
    matrix_size: Ints,
    side_count: Ints,
    status: Ints,
    log_determinants: Floats,
) -> bool:
    """Returns False at the first matrix that is not positive definite. `square` is scratch."""
    potrf, potrs, trsv, trtri, trmm, lauum = routines
    block_starts, first_sizes, second_sizes = plan
    size = len(square)

    # Addresses, under the names that LAPACK's manual gives to these arguments.
    a = square.ctypes.data
    n = matrix_size.ctypes.data
    nrhs = side_count.ctypes.data
    info = status.ctypes.data
    lower = _LOWER.ctypes.data  # our upper triangle is Fortran's lower one
    left = _LEFT.ctypes.data
    right = _RIGHT.ctypes.data
    plain = _PLAIN.ctypes.data
    transposed = _TRANSPOSED.ctypes.data
    not_unit = _NOT_UNIT.ctypes.data
    unit_stride = _UNIT_STRIDE.ctypes.data
    one = _ONE.ctypes.data
    minus_one = _MINUS_ONE.ctypes.data

    for item in range(len(matrices)):
        # Unpack A + ridge I.
        row_start = 0
        for i in range(size):
            packed_row = matrices[item, row_start:]
            row = square[i, i:]
            for j in range(size - i):
                row[j] = packed_row[j]
            row[0] += ridge
            row_start += size - i

        # Factor it as L Lᵀ.
        potrf(lower, n, a, n, info)
        if status[0]:
            return False
        for i in range(size):
            log_determinants[item] += 2 * np.log(square[i, i])

        # Solve L Lᵀ x = b.
        b = sides[item].ctypes.data
        if side_count[0] > 1:
            potrs(lower, n, nrhs, a, n, b, n, info)
        else:  # potrs would first repack the whole triangle
            trsv(lower, plain, not_unit, n, a, n, b, unit_stride)
            trsv(lower, transposed, not_unit, n, a, n, b, unit_stride)
        if not moments:
            continue

        # Invert L. Once a block's halves P and Q are inverted, its corner C becomes -Q⁻¹ C P⁻¹.
        for step in range(len(block_starts)):
            start = block_starts[step]
            first = square[start, start:].ctypes.data
            columns = first_sizes[step:].ctypes.data
            if second_sizes[step] == 0:
                trtri(lower, not_unit, columns, first, n, info)
                continue
            middle = start + first_sizes[step]
            second = square[middle, middle:].ctypes.data
            corner = square[start, middle:].ctypes.data
            rows = second_sizes[step:].ctypes.data
            trmm(right, lower, plain, not_unit, rows, columns, minus_one, first, n, corner, n)
            trmm(left, lower, plain, not_unit, rows, columns, one, second, n, corner, n)

        # The inverse of the matrix is L⁻ᵀ L⁻¹. Pack it, with x xᵀ added.
        lauum(lower, n, a, n, info)
        row_start = 0
        for i in range(size):
            packed_row = matrices[item, row_start:]
            row = square[i, i:]
            solution = sides[item, 0, i:]
            leading = solution[0]
            for j in range(size - i):
                packed_row[j] = row[j] + leading * solution[j]
            row_start += size - i
    return True


def solve_packed(matrices: Floats, sides: Floats, ridge: float, moments: bool) -> Floats:
    """Solves (A + ridge I) x = b in place, for each of a batch of symmetric matrices A.

    Args:
        matrices: The upper triangle of each A, row by row: (batch, size × (size + 1) / 2).
        sides: The right-hand sides b, which become the solutions x: (batch, sides, size).
        ridge: Added to each diagonal.
        moments: Whether each matrix becomes (A + ridge I)⁻¹ + x xᵀ. It must then have one side.

    Returns:
        log |A + ridge I|: (batch,).

    Raises:
        ValueError: The arrays are not contiguous, writable float32, or their shapes do not fit.
        numpy.linalg.LinAlgError: A matrix is not positive definite.
    """
    _require_buffer("matrices", matrices)
    _require_buffer("sides", sides)
    _require_axes("sides", sides, 3)
    batch, side_count, size = sides.shape
    _require_shape("matrices", matrices, (batch, size * (size + 1) // 2))
    if side_count == 0 or size == 0:
        raise ValueError(f"sides must not be empty, but has the shape {sides.shape}")
    if moments:
        _require_shape("sides", sides, (batch, 1, size))

    routines = (
        _routine(cython_lapack, "spotrf", argument_count=5),
        _routine(cython_lapack, "spotrs", argument_count=8),
        _routine(cython_blas, "strsv", argument_count=8),
        _routine(cython_lapack, "strtri", argument_count=6),
        _routine(cython_blas, "strmm", argument_count=11),
        _routine(cython_lapack, "slauum", argument_count=5),
    )
    square = np.zeros((size, size), np.float32)
    status = _fortran_integer(0)
    log_determinants = np.zeros(batch)
    solved = _solve_packed(
        routines,
        matrices,
        sides,
        np.float32(ridge),
        moments,
        _inversion_plan(size),
        square,
        _fortran_integer(size),
        _fortran_integer(side_count),
        status,
        log_determinants,
    )
    if not solved:
        raise np.linalg.LinAlgError("a matrix is not positive definite")
    return log_determinants


@kernel
def _grouped_products(
    gemm: Routine,
    points: Floats,
    members: Ints,
    starts: Ints,
    centres: Floats,
    coefficients: Floats,
    chosen: Ints,
    limit: np.float32,
    group_points: Floats,
    group_coefficients: Floats,
    chosen_count: Ints,
    group_size: Ints,
    row_length: Ints,
    flat_products: Floats,
) -> bool:
    """Returns False, having written nothing, if an index is out of bounds.

    The `group_` arrays are scratch. The last column of `group_points` holds ones.
    """
    # These checks are here, and not in NumPy, so that they too run without the GIL.
    for i in range(len(members)):
        if members[i] < 0 or members[i] >= len(points):
            return False
    for i in range(len(chosen)):
        if chosen[i] < 0 or chosen[i] >= len(coefficients):
            return False
    if starts[0] != 0 or starts[len(centres)] != len(members):
        return False
    for group in range(len(centres)):
        if not starts[group] <= starts[group + 1] <= starts[group] + len(group_points):
            return False

    # Addresses, under the names that the manual of BLAS gives to these arguments.
    a = group_coefficients.ctypes.data
    b = group_points.ctypes.data
    m = chosen_count.ctypes.data
    n = group_size.ctypes.data
    k = row_length.ctypes.data
    plain = _PLAIN.ctypes.data
    transposed = _TRANSPOSED.ctypes.data
    one = _ONE.ctypes.data
    zero = _ZERO.ctypes.data

    dimension = points.shape[1]
    for group in range(len(centres)):
        start = starts[group]
        stop = starts[group + 1]
        if start == stop or len(chosen) == 0:
            continue
        group_size[0] = stop - start
        for i in range(stop - start):
            point = points[members[start + i]]
            for d in range(dimension):
                group_points[i, d] = point[d] - centres[group, d]
        for i in range(len(chosen)):
            row = coefficients[chosen[i], group]
            for d in range(dimension + 1):
                group_coefficients[i, d] = row[d]

        products = flat_products[start * len(chosen) : stop * len(chosen)]
        gemm(transposed, plain, m, n, k, one, a, k, b, k, zero, products.ctypes.data, m)
        for i in range(len(products)):
            value = -limit if products[i] < -limit else products[i]
            products[i] = limit if value > limit else value
    return True


def grouped_products(
    points: Floats,
    members: Ints,
    starts: Ints,
    centres: Floats,
    coefficients: Floats,
    chosen: Ints,
    limit: float,
) -> Floats:
    """Affine functions of points that lie in groups, by one matrix product for each group.

    For a point x in the group g, and the function f, the result is
    [x - centres[g], 1] · coefficients[f, g]. A point may be in many groups, but once in each.

    Args:
        points: (points, dimension).
        members: The rows of `points` in each group, one group after another: (members,) int64.
        starts: Where each group starts in `members`, and the last ends: (groups + 1,) int64.
        centres: (groups, dimension).
        coefficients: (functions, groups, dimension + 1).
        chosen: The functions to evaluate: (chosen,) int64.
        limit: Results are clipped to ±limit.

    Returns:
        (members, chosen), in float32.

    Raises:
        ValueError: The shapes do not fit, or an index is of the wrong type or out of bounds.
    """
    # BLAS sees only the arrays that are made here, so the arguments may have any layout.
    for name, indices in (("members", members), ("starts", starts), ("chosen", chosen)):
        _require_dtype(name, indices, np.int64)
        _require_axes(name, indices, 1)
    _require_axes("centres", centres, 2)
    groups, dimension = centres.shape
    _require_shape("points", points, (len(points), dimension))
    _require_shape("starts", starts, (groups + 1,))
    _require_shape("coefficients", coefficients, (len(coefficients), groups, dimension + 1))

    group_points = np.ones((len(points), dimension + 1), np.float32)
    group_coefficients = np.empty((len(chosen), dimension + 1), np.float32)
    group_size = _fortran_integer(0)
    products = np.empty((len(members), len(chosen)), np.float32)
    in_bounds = _grouped_products(
        _routine(cython_blas, "sgemm", argument_count=13),
        points,
        members,
        starts,
        centres,
        coefficients,
        chosen,
        np.float32(limit),
        group_points,
        group_coefficients,
        _fortran_integer(len(chosen)),
        group_size,
        _fortran_integer(dimension + 1),
        products.reshape(-1),
    )
    if not in_bounds:
        raise ValueError("an index in members, starts or chosen is out of bounds")
    return products
