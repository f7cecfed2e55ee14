"""The mixture of factor analysers (Jiang and Leung, eqs. 47-56)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints, divide_up, slices
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_map
from svtool.models.alignment import FRAMES_PER_TASK, Aligner, FrameBlock, align
from svtool.models.gmm import LEAST_COUNT, LEAST_VARIANCE, Gmm, expand

NOISE_FLOOR = 1e-4  # of Σ, as a fraction of the components' mean variance
WEAKEST_START = 100  # a factor starts with at least the noise's variance divided by this
ROW_MULTIPLE = 16  # rows of scatter are padded to a multiple of this, to fill vector instructions
FRAMES_PER_PRODUCT = 128  # in `log_joint`, whose product has rank × components columns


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
    """Adds η [x - u, 1] [x - u, 1]ᵀ by the arrays of `Posteriors`.

    `deviation` is scratch for x - u, after which it must hold the 1 and a padding of zeros.
    """
    dimension = frames.shape[1]
    for t in range(len(frames)):
        for k in range(offsets[t], offsets[t + 1]):
            m = components[k]
            for d in range(dimension):
                deviation[d] = frames[t, d] - means[m, d]
            for i in range(dimension + 1):
                scaled = weights[k] * deviation[i]
                for j in range(len(deviation)):
                    scatter[m, i, j] += scaled * deviation[j]


@kernel
def _add_squared_lengths(latent: Floats, scores: Floats) -> None:
    """Adds to scores[t, m] the squared length of latent[t, :, m]."""
    for t in range(len(scores)):
        for r in range(latent.shape[1]):
            for m in range(scores.shape[1]):
                scores[t, m] += latent[t, r, m] * latent[t, r, m]


@dataclass(frozen=True)
class FullMoments:
    """An accumulator of each component's moments up to the full second order.

    Its sums are "log_likelihood" and "scatter", which is Σ η [x - u, 1] [x - u, 1]ᵀ:
    (components, dimension + 1, dimension + 1). Here u is the aligner's mean.
    """

    aligner: Aligner

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        """Aligns a block's frames and adds their moments."""
        means = self.aligner.means.astype(np.float32)
        components, dimension = means.shape
        padded_length = divide_up(dimension + 1, ROW_MULTIPLE) * ROW_MULTIPLE

        def scatter_of(rows: slice) -> tuple[Floats, float]:
            deviation = np.zeros(padded_length, np.float32)
            deviation[dimension] = 1
            scatter = np.zeros((components, dimension + 1, padded_length), np.float32)
            log_likelihood = 0.0
            for batch, posteriors in align(self.aligner, block.frames[rows], block.prune):
                _add_scatter(
                    batch,
                    means,
                    posteriors.offsets,
                    posteriors.components,
                    posteriors.weights,
                    deviation,
                    scatter,
                )
                log_likelihood += posteriors.log_likelihood
            return scatter[:, :, : dimension + 1], log_likelihood

        tasks = slices(len(block.frames), FRAMES_PER_TASK)
        for scatter, log_likelihood in thread_map(scatter_of, tasks):
            into.add(scatter=scatter, log_likelihood=log_likelihood)


def _counts(sums: Sums) -> Floats:
    """Σ η, from the sums of `FullMoments`: (components,)."""
    return sums["scatter"][:, -1, -1]


def _centred_scatter(sums: Sums) -> Floats:
    """Σ η (x - u) (x - u)ᵀ, from the sums of `FullMoments`: (components, dimension, dimension)."""
    return sums["scatter"][:, :-1, :-1]


@dataclass(frozen=True)
class Mfa:
    """A mixture of factor analysers, with one diagonal noise for all components.

    Each frame draws one component, whose covariance is W Wᵀ + Σ (eqs. 47-49).

    Attributes:
        weights: w: (components,).
        means: u: (components, dimension).
        loadings: W: (components, dimension, rank).
        noise: The diagonal of Σ: (dimension,).
    """

    weights: Floats
    means: Floats
    loadings: Floats
    noise: Floats

    @classmethod
    def identity_start(cls, ubm: Gmm, rank: int, standardised: bool = False) -> "Mfa":
        """Jiang and Leung's start: the UBM's means, equal weights, and identities for W and Σ.

        That depends on the features' units. With `standardised`, it is the start that they would
        get if each had a variance of 1 over all the data.
        """
        components, dimension = ubm.means.shape
        weights = np.full(components, 1 / components)
        variances = np.ones(dimension)
        if standardised:
            spreads = (ubm.means - ubm.weights @ ubm.means) ** 2
            variances = ubm.weights @ (ubm.variances + spreads)
        loadings = np.sqrt(variances)[:, None] * np.eye(dimension, rank)
        return cls(weights, ubm.means, np.tile(loadings, (components, 1, 1)), variances)

    @classmethod
    def svd_start(cls, ubm: Gmm, rank: int, sums: Sums) -> "Mfa":
        """A start by probabilistic PCA of each component. `sums` are the UBM's `FullMoments`."""
        # PCA takes the noise to be a sphere, so each dimension is scaled to unit variance.
        deviations = np.sqrt(ubm.weights @ ubm.variances)
        counts = np.maximum(_counts(sums), LEAST_COUNT)[:, None, None]
        covariances = _centred_scatter(sums) / counts / np.outer(deviations, deviations)
        eigenvalues, eigenvectors = np.linalg.eigh(covariances)  # in rising order

        # The noise is the mean variance left out. At full rank, it is half of the least one.
        left_out = eigenvalues[:, :-rank] if rank < len(deviations) else eigenvalues[:, :1] / 2
        noise = max(float(ubm.weights @ left_out.mean(axis=1)), NOISE_FLOOR)
        lengths = np.sqrt(np.maximum(eigenvalues[:, -rank:] - noise, noise / WEAKEST_START))

        # A fixed sign for each axis, which rounding must not choose.
        axes = eigenvectors[:, :, -rank:]
        axes = axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
        loadings = deviations[:, None] * axes * lengths[:, None]
        return cls(ubm.weights, ubm.means, loadings, noise * deviations**2)

    @property
    def aligner(self) -> "Mfa":
        """The mixture that aligns frames for this model: itself (eq. 52)."""
        return self

    @cached_property
    def marginals(self) -> Gmm:
        """The mixture with only the diagonal of each covariance, which MAP adaptation takes as its prior."""
        return Gmm(self.weights, self.means, (self.loadings**2).sum(axis=2) + self.noise)

    @cached_property
    def _precisions(self) -> Floats:
        """The posterior precision of z, I + Wᵀ Σ⁻¹ W: (components, rank, rank)."""
        gram = self.loadings.mT @ (self.loadings / self.noise[:, None])
        return np.eye(gram.shape[1]) + gram

    @cached_property
    def projections(self) -> Floats:
        """The matrices B with E[z] = B (x - u) (eq. 50): (components, rank, dimension)."""
        return np.linalg.solve(self._precisions, self.loadings.mT / self.noise)

    @cached_property
    def _woodbury_terms(self) -> tuple[Gmm, Floats]:
        """The two terms of `log_joint`, by Woodbury's identity.

        Returns:
            A diagonal mixture, whose log joint is the first term, and an affine map. The second
            term is the squared length of each component's part of [x - centre, 1] times that map,
            which is (dimension + 1, rank × components).
        """
        roots = np.linalg.cholesky(self._precisions)
        root_log_determinants = np.log(roots.diagonal(axis1=1, axis2=2)).sum(axis=1)
        weights = self.weights * np.exp(-root_log_determinants)
        diagonal = Gmm(weights, self.means, np.broadcast_to(self.noise, self.means.shape))

        slopes = np.linalg.solve(roots, self.loadings.mT / self.noise) / np.sqrt(2)
        intercepts = -slopes @ (self.means - diagonal.centre)[..., None]
        affine = np.concatenate([slopes, intercepts], axis=2).T  # (dimension + 1, rank, components)
        return diagonal, np.ascontiguousarray(affine.reshape(len(affine), -1), np.float32)

    def log_joint(self, frames: Floats) -> Floats:
        """log w_m p(x | m) of each frame x and component m, in float32: (frames, components)."""
        components, dimension, rank = self.loadings.shape
        diagonal, affine = self._woodbury_terms
        scores = diagonal.log_joint(frames)
        augmented = expand(frames, diagonal.centre)[:, : dimension + 1]
        augmented[:, -1] = 1  # [x - centre, 1]
        for rows in slices(len(frames), FRAMES_PER_PRODUCT):
            latent = (augmented[rows] @ affine).reshape(-1, rank, components)
            _add_squared_lengths(latent, scores[rows])
        return scores

    def accumulate(self, block: FrameBlock, into: Sums) -> None:
        """The E-step, whose sums are those of `FullMoments`."""
        FullMoments(self).accumulate(block, into)

    def objective(self, sums: Sums) -> float:
        """The log-likelihood per frame (eq. 49)."""
        return float(sums["log_likelihood"] / _counts(sums).sum())

    def _latent_moments(self, sums: Sums) -> tuple[Floats, Floats]:
        """The moments of z̃ = [z, 1] (eq. 54). E[z̃] is linear in [x - u, 1], so the scatter gives them.

        Returns:
            Σ η (x - u) E[z̃]ᵀ: (components, dimension, rank + 1), and
            Σ η E[z̃ z̃ᵀ]: (components, rank + 1, rank + 1).
        """
        components, dimension, rank = self.loadings.shape
        to_latent = np.zeros((components, rank + 1, dimension + 1))
        to_latent[:, :-1, :-1] = self.projections
        to_latent[:, -1, -1] = 1
        scatter = sums["scatter"]
        cross = scatter[:, :-1] @ to_latent.mT
        moments = to_latent @ scatter @ to_latent.mT
        moments[:, :-1, :-1] += _counts(sums)[:, None, None] * np.linalg.inv(self._precisions)
        return cross, moments

    def update(self, sums: Sums) -> "Mfa":
        """The M-step (eqs. 53-56). An unvisited component keeps its mean and loadings."""
        components, dimension, _ = self.loadings.shape
        counts = _counts(sums)
        visited = counts > LEAST_COUNT
        cross, moments = self._latent_moments(sums)

        # Eq. 55 gives W beside the move of u, because the moments are centred on u.
        augmented = np.concatenate([self.loadings, np.zeros((components, dimension, 1))], axis=2)
        augmented[visited] = np.linalg.solve(moments[visited], cross[visited].mT).mT
        loadings = augmented[..., :-1].copy()
        means = self.means + augmented[..., -1]

        # Eq. 56.
        variance = np.einsum("mdd->d", _centred_scatter(sums)[visited]) / counts.sum()
        explained = np.einsum("mdr,mdr->d", augmented[visited], cross[visited]) / counts.sum()
        noise = np.maximum(variance - explained, NOISE_FLOOR * variance + LEAST_VARIANCE)

        weights = np.maximum(counts, LEAST_COUNT)  # eq. 53
        return Mfa(weights / weights.sum(), means, loadings, noise)
