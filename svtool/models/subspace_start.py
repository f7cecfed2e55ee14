"""Where a subspace's EM starts."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svtool.arrays import Floats
from svtool.compute.products import add_product, product
from svtool.compute.sums import Accumulator, Sums
from svtool.models.statistics import Statistics
from svtool.models.subspace import Subspace

PRIOR_COUNT = 4  # keeps a barely visited component from weighing like a well visited one
PASSES = 2


def identity_start(shape: tuple[int, ...], rank: int) -> Subspace:
    """The first paper's start: ones on the diagonals of V and Ψ."""
    loadings = np.eye(shape[0] * shape[1], rank, dtype=np.float32)
    return Subspace(loadings.reshape(*shape, rank), np.ones(shape))


@dataclass(frozen=True)
class _PowerStep:
    """Multiplies directions by the covariance of the statistics, scaled to equal noise."""

    directions: Floats  # (components × dimension, rank), already divided by the deviations

    def accumulate(self, block: Statistics, into: Sums) -> None:
        scaled = block.centred_sums / np.sqrt(block.counts + PRIOR_COUNT)[..., None]
        scaled = scaled.reshape(len(block), -1)
        image = into.array("image", self.directions.shape)
        add_product(image, scaled, product(scaled, self.directions))
        into.add(counts=block.counts.sum(0, dtype=np.float64), utterances=len(block))


def svd_start(
    variances: Floats, rank: int, rng: np.random.Generator, reduce: Callable[[Accumulator], Sums]
) -> Subspace:
    """V from the leading singular vectors of the statistics, over which `reduce` makes a pass."""
    deviations = np.sqrt(variances).reshape(-1, 1).astype(np.float32)
    noise = rng.random((len(deviations), rank), np.float32) - np.float32(0.5)
    noise *= np.float32(np.sqrt(12 / len(noise)))
    directions = noise
    for _ in range(PASSES):
        sums = reduce(_PowerStep(directions / deviations))
        image = (sums["image"] / sums["utterances"]).astype(np.float32) / deviations
        # With fewer utterances than the rank, a little noise fills the empty directions.
        image += noise * np.float32(1e-3 * np.linalg.norm(image, axis=0).mean() + 1e-12)
        energies, rotation = np.linalg.eigh((image.T @ image).astype(np.float64))
        lengths = np.sqrt(np.maximum(energies, 1e-7 * energies[-1]))[::-1]
        # A fixed sign for each direction, which rounding must not choose.
        rotation = (rotation * np.sign(rotation.sum(axis=0)))[:, ::-1]
        directions = image @ (rotation / lengths).astype(np.float32)
    loadings = (directions * deviations * np.sqrt(lengths)).reshape(*variances.shape, rank)
    typical = np.sqrt(sums["counts"] / sums["utterances"] + PRIOR_COUNT)
    return Subspace((loadings / typical[:, None, None]).astype(np.float32), variances)
