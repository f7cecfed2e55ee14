"""A subspace of supervectors with a standard normal factor: its posterior and its EM.

I-vectors, e-vectors and JFA's voices and channels are all this model (Jiang and Leung, eqs. 27-30).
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
GRAMS_PER_TASK = 16
REFITS_PER_TASK = 8
MOST_SOLVES_PER_TASK = 64
SOLVE_COST_PER_TASK = 2 * 10**8  # one utterance's solve costs rank³


@dataclass(frozen=True)
class Subspace:
    """A model in which an utterance's means are μ + V z, with z standard normal (eq. 20).

    Attributes:
        loadings: V, in float32: (components, dimension, rank).
        variances: Ψ, of the frames about those means: (components, dimension).
    """

    loadings: Floats
    variances: Floats

    def __post_init__(self) -> None:
        # Other programs write models too, and the kernels take only float32.
        object.__setattr__(self, "loadings", self.loadings.astype(np.float32, copy=False))

    @property
    def rank(self) -> int:
        """The dimension of z."""
        return self.loadings.shape[2]

    @cached_property
    def _weighted_loadings(self) -> Floats:
        """Ψ⁻¹ V: (components × dimension, rank)."""
        weighted: Floats = self.loadings / self.variances[..., None].astype(np.float32)
        return weighted.reshape(-1, self.rank)

    @cached_property
    def _grams(self) -> Floats:
        """Each component's V_mᵀ Ψ_m⁻¹ V_m, packed, so that all precisions are one product."""
        triangle = packed.triangle(self.rank)
        weighted = self._weighted_loadings.reshape(self.loadings.shape)
        grams = np.empty((len(weighted), len(triangle)), np.float32)

        def fill(components: slice) -> None:
            for m in range(components.start, components.stop):
                gram = self.loadings[m].T @ weighted[m]
                gram.take(triangle, out=grams[m], mode="clip")  # the default mode buffers `out`

        thread_each(fill, slices(len(grams), GRAMS_PER_TASK))
        return grams

    def _posterior(self, stats: Statistics, moments: bool) -> tuple[Floats, Floats, float]:
        """The posterior of each utterance's z (eqs. 27 and 28).

        Returns:
            E[z]: (utterances, rank). Then E[z zᵀ], packed, if `moments` is set, and else scratch.
            Then the log-likelihood that all the utterances gain over z = 0.
        """
        matrices = product(stats.counts, self._grams)  # Vᵀ Ψ⁻¹ N V, until it is solved
        flat_sums = stats.centred_sums.reshape(len(stats), -1)
        projections = product(flat_sums, self._weighted_loadings)  # Vᵀ Ψ⁻¹ F
        factors = projections.copy()
        log_determinants = np.empty(len(stats))

        def solve(rows: slice) -> None:
            log_determinants[rows] = packed.solve(
                matrices[rows], factors[rows, None], ridge=1, moments=moments
            )

        solves_per_task = max(1, min(MOST_SOLVES_PER_TASK, SOLVE_COST_PER_TASK // self.rank**3))
        thread_each(solve, slices(len(stats), solves_per_task))
        fit = np.einsum("uh,uh->", factors, projections, dtype=np.float64)
        gain = (fit - log_determinants.sum()) / 2
        return factors, matrices, gain

    def factors(self, stats: Statistics) -> Floats:
        """The posterior mean of each utterance's z (eq. 27): (utterances, rank)."""
        factors, _, _ = self._posterior(stats, moments=False)
        return factors

    def shifts(self, factors: Floats) -> Floats:
        """The move V z of the means, for each row z of `factors`: (rows, components, dimension)."""
        flat = product(factors, self.loadings.reshape(-1, self.rank).T)
        return flat.reshape(len(factors), *self.variances.shape)

    def accumulate(self, block: Statistics, into: Sums) -> None:
        """The E-step.

        Over the utterances, it sums F E[z]ᵀ as "cross", the log-likelihood gained over z = 0 as
        "gain", N as "counts", and 1 as "utterances". "moments" has a packed row of N_m E[z zᵀ] for
        each component, and a last row of plain E[z zᵀ], which the same product gives for nothing.
        """
        factors, moments, gain = self._posterior(block, moments=True)
        components, dimension = self.variances.shape
        counts_and_one = np.column_stack([block.counts, np.ones(len(block), np.float32)])
        moment_sums = into.array("moments", (components + 1, moments.shape[1]))
        add_product(moment_sums, counts_and_one, moments)
        cross_sums = into.array("cross", (components * dimension, self.rank))
        add_product(cross_sums, block.centred_sums.reshape(len(block), -1), factors)
        into.add(counts=block.counts.sum(0, dtype=np.float64), gain=gain, utterances=len(block))

    def objective(self, sums: Sums) -> float:
        """The log-likelihood per frame, with z integrated out.

        If the sums lack "squares", the total of S, it is only the gain over the bare means.
        """
        total = sums["gain"]
        if "squares" in sums:
            normalisers = sums["counts"] @ np.log(2 * np.pi * self.variances).sum(axis=1)
            squared_distances = (sums["squares"] / self.variances).sum()
            total = total - (normalisers + squared_distances) / 2
        return float(total / sums["counts"].sum())

    def _forget_cached_products(self) -> None:
        self.__dict__.pop("_grams", None)
        self.__dict__.pop("_weighted_loadings", None)

    def update(self, sums: Sums, min_divergence: bool = True, refit: bool = True) -> "Subspace":
        """The M-step. An unvisited component is not refitted.

        Args:
            sums: From `accumulate`. Ψ is refitted only if they also hold "squares", the total of S.
            min_divergence: Whether to rescale V, so that z is standard normal on these data.
            refit: Whether to fit V and Ψ anew (eqs. 29 and 30).
        """
        self._forget_cached_products()  # their memory is needed for the next model
        loadings = self.loadings.copy()
        variances = self.variances.copy()
        counts = sums["counts"]
        cross = sums["cross"].reshape(loadings.shape)
        component_moments = sums["moments"][:-1]
        plain_moments = sums["moments"][-1]
        rescaling = None
        if min_divergence:
            mean_moment = packed.unpack(plain_moments / sums["utterances"], self.rank)
            rescaling = np.linalg.cholesky(mean_moment).astype(np.float32)

        def refit_component(m: int) -> None:
            loadings[m] = cross[m]  # the right-hand sides, which the solution replaces
            moments = component_moments[m].astype(np.float32)
            packed.solve(moments[None], loadings[m][None], ridge=0)
            if "squares" in sums:
                residual = sums["squares"][m] - np.vecdot(loadings[m], cross[m])
                variances[m] = np.maximum(residual / counts[m], VARIANCE_FLOOR * variances[m])

        def update_components(components: slice) -> None:
            for m in range(components.start, components.stop):
                if refit and counts[m] > LEAST_COUNT:
                    refit_component(m)
                if rescaling is not None:
                    loadings[m] = loadings[m] @ rescaling

        thread_each(update_components, slices(len(loadings), REFITS_PER_TASK))
        return Subspace(loadings, variances)


def training_bytes(components: int, dimension: int, rank: int) -> int:
    """Memory for one model in training with its sums, without the blocks of data."""
    triangle_bytes = 12 * packed.length(rank)  # a gram in float32, and moments in float64
    loading_bytes = 20 * dimension * rank  # V, Ψ⁻¹ V and the next V in float32; "cross" in float64
    return components * (triangle_bytes + loading_bytes)


def working_bytes(shape: tuple[int, ...], rank: int) -> int:
    """Memory for each utterance of a block. `shape` is (components, dimension)."""
    components, dimension = shape
    # In float32: its precision, and three copies of F for the blocks in use and in waiting.
    return 4 * (packed.length(rank) + 3 * components * dimension)


def stacked(subspaces: Sequence[Subspace]) -> Subspace:
    """One subspace with the columns of them all, and the variances of the first."""
    loadings = np.concatenate([subspace.loadings for subspace in subspaces], axis=2)
    return Subspace(loadings, subspaces[0].variances)
