"""A subspace of supervectors with a standard normal factor: its posterior and its EM.

I-vectors, e-vectors and JFA's voices and channels are all this model (A, eqs. 27-30).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, slices
from svtool.compute.products import add_product, product
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_each
from svtool.models import packed
from svtool.models.gmm import LEAST_COUNT
from svtool.models.statistics import Statistics

VARIANCE_FLOOR = 0.01  # of Ψ, as a fraction of its value before the update


@dataclass(frozen=True)
class Subspace:
    loadings: Floats  # V, in float32: (components, dimension, rank)
    variances: Floats  # Ψ: (components, dimension)

    @property
    def rank(self) -> int:
        return self.loadings.shape[2]

    @cached_property
    def _weighted(self) -> Floats:
        """Ψ⁻¹V: (components × dimension, rank)."""
        weighted: Floats = self.loadings / self.variances[..., None].astype(np.float32)
        return weighted.reshape(-1, self.rank)

    @cached_property
    def _grams(self) -> Floats:
        """The packed triangle of each V_mᵀ Ψ_m⁻¹ V_m, so that precisions are one product."""
        places, weighted = packed.triangle(self.rank), self._weighted.reshape(self.loadings.shape)
        grams = np.empty((len(weighted), len(places)), np.float32)

        def fill(components: slice) -> None:
            for m in range(components.start, components.stop):
                (self.loadings[m].T @ weighted[m]).take(places, out=grams[m], mode="clip")

        thread_each(fill, slices(len(grams), 16))
        return grams

    def _posterior(self, stats: Statistics, moments: bool) -> tuple[Floats, Floats, float]:
        """E[z], packed E[z zᵀ] if asked for, and the log-likelihood gained over z = 0."""
        matrices = product(stats.counts, self._grams)
        projections = product(stats.centred_sums.reshape(len(stats), -1), self._weighted)
        factors, log_determinants = projections.copy(), np.empty(len(stats))

        def solve(rows: slice) -> None:
            log_determinants[rows] = packed.solve(matrices[rows], factors[rows, None], 1, moments)

        thread_each(solve, slices(len(stats), max(1, min(64, 2 * 10**8 // self.rank**3))))
        fit = np.einsum("uh,uh->", factors, projections, dtype=np.float64)
        return factors, matrices, (fit - log_determinants.sum()) / 2

    def factors(self, stats: Statistics) -> Floats:
        """The posterior mean of each utterance's factor: (utterances, rank)."""
        return self._posterior(stats, moments=False)[0]

    def shifts(self, factors: Floats) -> Floats:
        """V z: (utterances, components, dimension)."""
        flat = product(factors, self.loadings.reshape(-1, self.rank).T)
        return flat.reshape(len(factors), *self.variances.shape)

    def accumulate(self, block: Statistics, into: Sums) -> None:
        factors, moments, gain = self._posterior(block, moments=True)
        components, dimension = self.variances.shape
        # A last row of ones gives the plain sum of the moments, for minimum divergence.
        weights = np.column_stack([block.counts, np.ones(len(block), np.float32)])
        add_product(into.array("moments", (components + 1, moments.shape[1])), weights, moments)
        cross = into.array("cross", (components * dimension, self.rank))
        add_product(cross, block.centred_sums.reshape(len(block), -1), factors)
        into.add(counts=block.counts.sum(0, dtype=np.float64), gain=gain, utterances=len(block))

    def objective(self, sums: Sums) -> float:
        """With second-order sums, the log-likelihood; without, its gain over the bare means."""
        total = sums["gain"]
        if "squares" in sums:
            norms = sums["counts"] @ np.log(2 * np.pi * self.variances).sum(axis=1)
            total = total - (norms + (sums["squares"] / self.variances).sum()) / 2
        return float(total / sums["counts"].sum())

    def update(self, sums: Sums, min_divergence: bool = True, refit: bool = True) -> "Subspace":
        """The M-step. Ψ moves if there are second-order sums; without `refit` V only rescales."""
        for cached in ("_grams", "_weighted"):  # their memory is needed for the next model
            self.__dict__.pop(cached, None)
        loadings, variances = self.loadings.copy(), self.variances.copy()
        counts, cross = sums["counts"], sums["cross"].reshape(loadings.shape)
        prior = packed.unpack(sums["moments"][-1] / sums["utterances"], self.rank)
        root = np.linalg.cholesky(prior).astype(np.float32) if min_divergence else None

        def fit(components: slice) -> None:
            for m in range(components.start, components.stop):
                if refit and counts[m] > LEAST_COUNT:
                    loadings[m] = cross[m]
                    moments = sums["moments"][m : m + 1].astype(np.float32)
                    packed.solve(moments, loadings[m : m + 1], 0)
                    if "squares" in sums:
                        residual = sums["squares"][m] - np.vecdot(loadings[m], cross[m])
                        variances[m] = np.maximum(
                            residual / counts[m], VARIANCE_FLOOR * variances[m]
                        )
                if root is not None:
                    loadings[m] = loadings[m] @ root

        thread_each(fit, slices(len(loadings), 8))
        return Subspace(loadings, variances)


def training_bytes(components: int, dimension: int, rank: int) -> int:
    """Memory for one model in training with its sums, without the blocks of data."""
    return components * (12 * rank * (rank + 1) // 2 + 20 * dimension * rank)


def working_bytes(shape: tuple[int, ...], rank: int) -> int:
    """Memory for each utterance of a block: its precision, and statistics in use and in waiting."""
    return 4 * (rank * (rank + 1) // 2 + 3 * shape[0] * shape[1])


def stacked(subspaces: Sequence[Subspace]) -> Subspace:
    """One subspace with the columns of them all."""
    return Subspace(np.concatenate([s.loadings for s in subspaces], axis=2), subspaces[0].variances)
