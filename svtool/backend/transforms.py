"""Transforms that stand in front of a back end and are saved with it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtool.arrays import Floats
from svtool.backend.options import TransformSettings
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.errors import SvtoolError


class Transform(Protocol):
    def __call__(self, vectors: Floats) -> Floats: ...


Chain = tuple[Transform, ...]


def apply_chain(chain: Chain, vectors: Floats) -> Floats:
    vectors = vectors.astype(np.float64, copy=False)
    for transform in chain:
        vectors = transform(vectors)
    return vectors


def unit_length(vectors: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    return vectors / np.maximum(lengths, 1e-150)[:, None]


@dataclass(frozen=True)
class Centre:
    mean: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors - self.mean


@dataclass(frozen=True)
class Project:
    matrix: Floats  # (dimension in, dimension out)

    def __call__(self, vectors: Floats) -> Floats:
        return vectors @ self.matrix


@dataclass(frozen=True)
class Rescale:
    """Scales some orthonormal directions by their own gains, and all others by one."""

    directions: Floats  # (dimension, count)
    gains: Floats  # (count,)
    other_gain: float

    def __call__(self, vectors: Floats) -> Floats:
        change = (vectors @ self.directions) * (self.gains - self.other_gain)
        return self.other_gain * vectors + change @ self.directions.T


@dataclass(frozen=True)
class LengthNorm:
    def __call__(self, vectors: Floats) -> Floats:
        return unit_length(vectors) * np.sqrt(vectors.shape[1])


def train_nap(data: LabelledVectors, rank: int) -> Rescale:
    """Nuisance attribute projection: removes the directions that vary most within speakers."""
    from scipy.linalg import eigh

    data.require_repeats("NAP")
    scatter = Scatter.of(data)
    if rank > (most := min(int(scatter.freedom), scatter.dimension - 1, len(scatter.total))):
        raise SvtoolError(
            f"--nap-rank can be at most {most} for these vectors and speakers; not {rank}."
        )
    size = len(scatter.total)
    directions = eigh(scatter.within, subset_by_index=(size - rank, size - 1), check_finite=False)[
        1
    ]
    return Rescale(scatter.lift(directions), np.zeros(rank), 1.0)


def train_wccn(data: LabelledVectors, shrinkage: float | None) -> Rescale:
    """Within-class covariance normalisation: makes the covariance within speakers the identity."""
    data.require_repeats("WCCN")
    scatter = Scatter.of(data)
    within, outer = scatter.shrunk(scatter.within, shrinkage)
    variances, directions = np.linalg.eigh(within)
    return Rescale(
        scatter.lift(directions), variances**-0.5, 0.0 if scatter.basis is None else outer**-0.5
    )


def train_lda(data: LabelledVectors, size: int, shrinkage: float | None = None) -> Project:
    """The directions that best part the speakers, scaled to unit variance within them."""
    data.require_repeats("LDA")
    scatter = Scatter.of(data)
    if size > (most := min(len(scatter.counts) - 1, len(scatter.total))):
        raise SvtoolError(
            f"--lda-dim can be at most {most}, for {len(scatter.counts)} speakers and vectors of "
            f"{scatter.dimension} dimensions; not {size}."
        )
    axes, _ = diagonalise(scatter.between, scatter.shrunk(scatter.within, shrinkage)[0])
    return Project(scatter.lift(axes[:, :size]))


def diagonalise(between: Floats, within: Floats) -> tuple[Floats, Floats]:
    """Axes on which `within` is the identity and `between` a falling diagonal, and that diagonal."""
    from scipy.linalg import eigh

    variances, axes = eigh(between, within, check_finite=False)
    return axes[:, ::-1], np.maximum(variances[::-1], 0)


def train_chain(
    data: LabelledVectors, options: TransformSettings, given: Chain = ()
) -> tuple[Chain, LabelledVectors]:
    """Trains each transform on what the ones before it give. Also returns the data transformed."""
    chain = given

    def transformed() -> LabelledVectors:
        so_far = chain
        return data.mapped(lambda vectors: apply_chain(so_far, vectors))

    if options.centre:
        chain += (Centre(transformed().mean),)
    if options.nap_rank:
        chain += (train_nap(transformed(), options.nap_rank),)
    if options.lda_dim:
        chain += (train_lda(transformed(), options.lda_dim, options.residual_shrinkage),)
    if options.wccn:
        chain += (train_wccn(transformed(), options.residual_shrinkage),)
    if options.length_norm:
        chain += (LengthNorm(),)
    return chain, transformed()
