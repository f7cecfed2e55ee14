"""Where a subspace's EM starts.

A pass of the SVD moves the subspace as an EM iteration of probabilistic PCA would, in which all
utterances share one posterior covariance. So further passes can stand in for early iterations.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.compute.products import add_product, product
from svtool.compute.sums import Accumulator, Sums
from svtool.models.statistics import Statistics
from svtool.models.subspace import Subspace

PRIOR_COUNT = 4  # keeps a barely visited component from weighing like a well visited one
LEAST_PASSES = 2
NOISE_LENGTH = 1e-3  # of the noise added to each direction, as a fraction of their mean length
LEAST_NOISE_LENGTH = 1e-12
LEAST_EIGENVALUE = 1e-7  # as a fraction of the greatest: about the precision of float32


def identity_start(shape: tuple[int, ...], rank: int) -> Subspace:
    """Jiang and Leung's start: identities for V and Ψ. `shape` is (components, dimension)."""
    components, dimension = shape
    loadings = np.eye(components * dimension, rank, dtype=np.float32)
    return Subspace(loadings.reshape(components, dimension, rank), np.ones(shape))


def even_out_noise(stats: Statistics) -> None:
    """Makes F into F / √(N + PRIOR_COUNT), whose noise is about the same whatever the count."""
    scales = 1 / np.sqrt(stats.counts + PRIOR_COUNT)
    np.multiply(stats.centred_sums, scales[..., None], out=stats.centred_sums)


@dataclass(frozen=True)
class _PowerStep:
    """An accumulator of one step of power iteration: its "image" is the scatter times the directions."""

    directions: Floats  # (components × dimension, rank), already divided by the deviations

    def accumulate(self, block: Statistics, into: Sums) -> None:
        scaled = block.centred_sums.reshape(len(block), -1)
        image = into.array("image", self.directions.shape)
        add_product(image, scaled, product(scaled, self.directions))
        into.add(counts=block.counts.sum(0, dtype=np.float64), utterances=len(block))


def _random_directions(size: int, rank: int, rng: np.random.Generator) -> Floats:
    """Uniform noise in columns of about unit length: (size, rank)."""
    noise = rng.random((size, rank), np.float32) - np.float32(0.5)  # its variance is 1 / 12
    noise *= np.float32(np.sqrt(12 / size))
    return noise


def _leading_directions(image: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors of a tall matrix, and its singular values, greatest first."""
    eigenvalues, rotation = np.linalg.eigh((image.T @ image).astype(np.float64))  # in rising order
    singular_values = np.sqrt(np.maximum(eigenvalues, LEAST_EIGENVALUE * eigenvalues[-1]))[::-1]
    # A fixed sign for each direction, which rounding must not choose.
    rotation = (rotation * np.sign(rotation.sum(axis=0)))[:, ::-1]
    return image @ (rotation / singular_values).astype(np.float32), singular_values


def svd_start(
    variances: Floats,
    rank: int,
    rng: np.random.Generator,
    reduce: Callable[[Accumulator[Statistics]], Sums],
    passes: int = LEAST_PASSES,
) -> Subspace:
    """A start from a randomised SVD of the statistics, whose leading directions become V.

    Args:
        variances: The UBM's, which become Ψ: (components, dimension).
        rank: The number of directions.
        rng: Draws the first directions.
        reduce: Makes one pass of an accumulator over statistics that have been through
            `even_out_noise`, and returns its sums.
    """
    deviations = np.sqrt(variances).reshape(-1, 1).astype(np.float32)
    noise = _random_directions(len(deviations), rank, rng)
    directions = noise
    for _ in range(max(passes, LEAST_PASSES)):
        sums = reduce(_PowerStep(directions / deviations))
        image = sums["image"].astype(np.float32)
        image /= deviations * np.float32(sums["utterances"])
        # With fewer utterances than the rank, a little noise fills the empty directions.
        mean_length = np.sqrt(np.einsum("sh,sh->h", image, image)).mean()
        image += noise * np.float32(NOISE_LENGTH * mean_length + LEAST_NOISE_LENGTH)
        directions, direction_variances = _leading_directions(image)

    # Undo the scalings by the deviations and, for a typical utterance, by the counts.
    loadings = directions * deviations * np.sqrt(direction_variances)
    loadings = loadings.reshape(*variances.shape, rank)
    count_scales = np.sqrt(sums["counts"] / sums["utterances"] + PRIOR_COUNT)
    return Subspace((loadings / count_scales[:, None, None]).astype(np.float32), variances)
