"""The mixture of factor analysers, with one diagonal noise for all components (A, eqs. 47-56)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints, slices
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_map
from svtool.models.alignment import FRAMES_PER_TASK, Aligner, FrameBlock, align
from svtool.models.gmm import LEAST_COUNT, LEAST_VARIANCE, Gmm, expand

NOISE_FLOOR = 1e-4  # of Σ, as a fraction of the components' mean variance


@kernel
def _add_scatter(
    frames: Floats,
    means: Floats,
    offsets: Ints,
    components: Ints,
    weights: Floats,
    deviation: Floats,
    scatter: Floats,
) -> None:
    """Adds η [x - u, 1] [x - u, 1]ᵀ; `deviation` ends in the 1, then zeros up to a round width."""
    width = frames.shape[1]
    for t in range(len(frames)):
        for k in range(offsets[t], offsets[t + 1]):
            m = components[k]
            for d in range(width):
                deviation[d] = frames[t, d] - means[m, d]
            for i in range(width + 1):
                scaled = weights[k] * deviation[i]
                for j in range(len(deviation)):
                    scatter[m, i, j] += scaled * deviation[j]


@kernel
def _add_explained(latent: Floats, scores: Floats) -> None:
    """Adds to each score the squared length of its component's part of `latent`."""
    for t in range(len(scores)):
        for r in range(latent.shape[1]):
            for m in range(scores.shape[1]):
                scores[t, m] += latent[t, r, m] * latent[t, r, m]


@dataclass(frozen=True)
class FullMoments:
    """Accumulates each component's count, centred sum and centred scatter, in one matrix."""

    aligner: Aligner

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        means = self.aligner.means.astype(np.float32)
        components, width = means.shape

        def task(rows: slice) -> tuple[Floats, float]:
            deviation = np.zeros(-(-(width + 1) // 16) * 16, np.float32)
            deviation[width] = 1
            scatter, total = np.zeros((components, width + 1, len(deviation)), np.float32), 0.0
            for batch, found in align(self.aligner, block.frames[rows], block.prune):
                sparse = found.offsets, found.components, found.weights
                _add_scatter(batch, means, *sparse, deviation, scatter)
                total += found.log_likelihood
            return scatter[:, :, : width + 1], total

        for scatter, total in thread_map(task, slices(len(block.frames), FRAMES_PER_TASK)):
            into.add(scatter=scatter, log_likelihood=total)


@dataclass(frozen=True)
class Mfa:
    weights: Floats  # w: (components,)
    means: Floats  # u: (components, dimension)
    loadings: Floats  # W: (components, dimension, rank)
    noise: Floats  # Σ: (dimension,)

    @classmethod
    def identity_start(cls, ubm: Gmm, rank: int) -> "Mfa":
        """The paper's start."""
        components, width = ubm.means.shape
        loadings = np.tile(np.eye(width, rank), (components, 1, 1))
        return cls(np.full(components, 1 / components), ubm.means, loadings, np.ones(width))

    @classmethod
    def svd_start(cls, ubm: Gmm, rank: int, sums: Sums) -> "Mfa":
        """Probabilistic PCA of each component, from the UBM's `FullMoments`."""
        scale = np.sqrt(ubm.weights @ ubm.variances)
        counts = np.maximum(sums["scatter"][:, -1:, -1:], LEAST_COUNT)
        covariances = sums["scatter"][:, :-1, :-1] / counts / np.outer(scale, scale)
        energies, axes = np.linalg.eigh(covariances)
        left_out = energies[:, :-rank] if rank < len(scale) else energies[:, :1] / 2
        noise = max(float(ubm.weights @ left_out.mean(axis=1)), NOISE_FLOOR)
        lengths = np.sqrt(np.maximum(energies[:, -rank:] - noise, noise / 100))
        axes = axes[:, :, -rank:] * np.where(axes[:, :, -rank:].sum(1, keepdims=True) < 0, -1, 1)
        loadings = scale[:, None] * axes * lengths[:, None]
        return cls(ubm.weights, ubm.means, loadings, noise * scale**2)

    @property
    def aligner(self) -> "Mfa":
        return self

    @cached_property
    def _precisions(self) -> Floats:
        """I + Wᵀ Σ⁻¹ W: (components, rank, rank)."""
        gram = self.loadings.mT @ (self.loadings / self.noise[:, None])
        return np.eye(gram.shape[1]) + gram

    @cached_property
    def projections(self) -> Floats:
        """B, with E[z] = B (x - u) (A, eq. 50): (components, rank, dimension)."""
        return np.linalg.solve(self._precisions, self.loadings.mT / self.noise)

    @cached_property
    def _terms(self) -> tuple[Gmm, Floats]:
        """By Woodbury's identity, a diagonal Gaussian plus the squared length of an affine map."""
        roots = np.linalg.cholesky(self._precisions)
        weights = self.weights * np.exp(-np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1))
        diagonal = Gmm(weights, self.means, np.broadcast_to(self.noise, self.means.shape))
        maps = np.linalg.solve(roots, self.loadings.mT / self.noise) / np.sqrt(2)
        offsets = -maps @ (self.means - diagonal.centre)[..., None]
        affine = np.concatenate([maps, offsets], axis=2).T  # (dimension + 1, rank, components)
        return diagonal, np.ascontiguousarray(affine.reshape(len(affine), -1), np.float32)

    def log_joint(self, frames: Floats) -> Floats:
        diagonal, affine = self._terms
        scores = diagonal.log_joint(frames)
        linear = expand(frames, diagonal.centre)[:, : len(affine)]
        linear[:, -1] = 1
        for rows in slices(len(frames), 128):
            latent = (linear[rows] @ affine).reshape(rows.stop - rows.start, -1, len(self.means))
            _add_explained(latent, scores[rows])
        return scores

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        FullMoments(self).accumulate(block, into)

    def objective(self, sums: Sums) -> float:
        return float(sums["log_likelihood"] / sums["scatter"][:, -1, -1].sum())

    def update(self, sums: Sums) -> "Mfa":
        """Eqs. 53-56. [z, 1] is linear in [x - u, 1], so its moments follow from the scatter."""
        scatter, (components, width, rank) = sums["scatter"], self.loadings.shape
        counts = scatter[:, -1, -1]
        alive = counts > LEAST_COUNT
        to_latent = np.zeros((components, rank + 1, width + 1))
        to_latent[:, :-1, :-1], to_latent[:, -1, -1] = self.projections, 1
        cross = scatter[:, :-1] @ to_latent.mT
        moments = to_latent @ scatter @ to_latent.mT
        moments[:, :-1, :-1] += counts[:, None, None] * np.linalg.inv(self._precisions)
        fitted = np.concatenate([self.loadings, np.zeros((components, width, 1))], axis=2)
        fitted[alive] = np.linalg.solve(moments[alive], cross[alive].mT).mT
        variance = np.einsum("mdd->d", scatter[alive, :-1, :-1]) / counts.sum()
        explained = np.einsum("mdr,mdr->d", fitted[alive], cross[alive]) / counts.sum()
        noise = np.maximum(variance - explained, NOISE_FLOOR * variance + LEAST_VARIANCE)
        weights = np.maximum(counts, LEAST_COUNT)
        means = self.means + fitted[..., -1]
        return Mfa(weights / weights.sum(), means, fitted[..., :-1].copy(), noise)
