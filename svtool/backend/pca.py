"""Shortening long vectors by principal component analysis."""

import numpy as np

from svtool.arrays import Floats
from svtool.backend.transforms import Centre, Chain, Project


def train_pca(vectors: Floats, size: int, seed: int) -> Chain:
    """Centring, and a projection on the leading principal axes by a randomised SVD.

    Each axis is divided by the root of its singular value. That is half-way to whitening: the
    first few axes no longer outweigh the rest, and the last, noisy ones are not raised to match.

    Args:
        vectors: (vectors, dimension).
        size: The axes to keep. There are fewer if the vectors span fewer.
        seed: Of the SVD's random start.
    """
    from sklearn.utils.extmath import randomized_svd

    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = vectors - mean.astype(vectors.dtype)
    _, lengths, axes = randomized_svd(centred, size, n_iter=2, random_state=seed % 2**32)
    spanned = lengths > 1e-5 * lengths[0]
    return Centre(mean), Project(axes[spanned].T / np.sqrt(lengths[spanned]))
