"""The leading principal axes of vectors that are read a block at a time.

See Halko, Martinsson and Tropp, "Finding structure with randomness", 2011, algorithm 4.4.
"""

import numpy as np

from svtool.arrays import Floats
from svtool.backend.scatter import LabelledVectors, require_variation

SPARE_AXES = 20  # iterated along with those wanted, which then converge sooner
PASSES = 4
LEAST_SHARE = 1e-3  # of the largest singular value: a smaller one is rounding error


def _scatter_times(data: LabelledVectors, directions: Floats) -> Floats:
    """Xᵀ X Q, for the centred vectors X and the columns Q: (dimension, count)."""
    mean, narrow = data.mean.astype(np.float32), directions.astype(np.float32)
    product = np.zeros(directions.shape)
    for vectors in data.read():
        centred = vectors.astype(np.float32) - mean
        product += centred.T @ (centred @ narrow)
    return product


def principal_axes(data: LabelledVectors, size: int) -> tuple[Floats, Floats]:
    """The `size` leading axes of the vectors about their mean, or as many as they span.

    Returns:
        Orthonormal columns, (dimension, size), and their singular values, largest first.
    """
    dimension = len(data.mean)
    count = min(size + SPARE_AXES, dimension, len(data))
    product = np.random.default_rng(0).standard_normal((dimension, count))
    for _ in range(PASSES):
        basis, _ = np.linalg.qr(product)
        product = _scatter_times(data, basis)
    scatter = basis.T @ product
    require_variation(scatter)
    energies, rotation = np.linalg.eigh(scatter)
    leading = np.flatnonzero(energies > LEAST_SHARE**2 * energies[-1])[::-1]
    leading = leading[: min(size, len(data) - 1)]
    return basis @ rotation[:, leading], np.sqrt(energies[leading])
