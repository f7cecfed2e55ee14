"""Large float32 matrix products, shared among the threads in a way that ignores their number."""

import numpy as np

from svtool.arrays import Floats, slices
from svtool.compute.threads import thread_each

ELEMENTS_PER_TASK = 1 << 20  # of a product's result: large enough for BLAS, small enough to share


def _tiles(width: int, height: int) -> list[slice]:
    """Column ranges that split a (height, width) result among the threads."""
    return list(slices(width, max(256, min(ELEMENTS_PER_TASK // height, -(-width // 8)))))


def add_product(total: Floats, left: Floats, right: Floats) -> None:
    """total += leftᵀ right, each thread adding to its own part of the one total."""

    def add(part: slice) -> None:
        if wide:
            total[:, part] += left.T @ right[:, part]
        else:
            total[part] += left[:, part].T @ right

    wide = total.shape[1] > total.shape[0]
    thread_each(add, _tiles(max(total.shape), min(total.shape)))


def product(left: Floats, right: Floats) -> Floats:
    """left @ right in float32, split along the longer side of the result."""
    result = np.empty((len(left), right.shape[1]), np.float32)
    if result.shape[1] > 4 * len(result):
        tiles = _tiles(result.shape[1], len(result))
        thread_each(lambda part: np.matmul(left, right[:, part], out=result[:, part]), tiles)
    else:
        halves = slices(len(left), min(1024, max(64, -(-len(left) // 2))))
        thread_each(lambda part: np.matmul(left[part], right, out=result[part]), halves)
    return result
