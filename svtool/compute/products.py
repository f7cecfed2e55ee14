"""Large float32 matrix products on the threads.

How a product is split depends only on its shape, so the number of threads cannot change a result.
"""

import numpy as np

from svtool.arrays import Floats, divide_up, slices
from svtool.compute.threads import thread_each

ELEMENTS_PER_TASK = 1 << 20  # of a product's result: large enough for BLAS, small enough to share
WANTED_TILES = 8  # a smaller result is still cut into so many, unless they would be too narrow
NARROWEST_TILE = 256
WIDE_RATIO = 4  # a result with more columns than this for each row is split by columns
LEAST_ROWS_PER_TASK = 64
MOST_ROWS_PER_TASK = 1024


def _tiles(long_side: int, short_side: int) -> list[slice]:
    """Ranges along the long side of a result, one for each task."""
    step = min(ELEMENTS_PER_TASK // short_side, divide_up(long_side, WANTED_TILES))
    return list(slices(long_side, max(NARROWEST_TILE, step)))


def add_product(total: Floats, left: Floats, right: Floats) -> None:
    """Adds leftᵀ right to `total` in place. Each thread adds to a separate part of it."""
    height, width = total.shape

    def add_columns(columns: slice) -> None:
        total[:, columns] += left.T @ right[:, columns]

    def add_rows(rows: slice) -> None:
        total[rows] += left[:, rows].T @ right

    if width > height:
        thread_each(add_columns, _tiles(width, height))
    else:
        thread_each(add_rows, _tiles(height, width))


def product(left: Floats, right: Floats) -> Floats:
    """The matrix product left @ right, in float32."""
    height = len(left)
    width = right.shape[1]
    result = np.empty((height, width), np.float32)

    def fill_columns(columns: slice) -> None:
        np.matmul(left, right[:, columns], out=result[:, columns])

    def fill_rows(rows: slice) -> None:
        np.matmul(left[rows], right, out=result[rows])

    if width > WIDE_RATIO * height:
        thread_each(fill_columns, _tiles(width, height))
    else:
        rows_per_task = min(MOST_ROWS_PER_TASK, max(LEAST_ROWS_PER_TASK, divide_up(height, 2)))
        thread_each(fill_rows, slices(height, rows_per_task))
    return result
