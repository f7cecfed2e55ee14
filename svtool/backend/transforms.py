"""Transforms of vectors, which stand in front of a back end and are saved with it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtool.arrays import Floats
from svtool.backend.options import TransformSettings
from svtool.backend.pca import principal_axes
from svtool.backend.scatter import LabelledVectors, Scatter
from svtool.errors import SvtoolError

LEAST_LENGTH = 1e-150  # so that a zero vector stays zero


class Transform(Protocol):
    """A map from (vectors, dimension in) to (vectors, dimension out)."""

    def __call__(self, vectors: Floats) -> Floats: ...


Chain = tuple[Transform, ...]


def apply_chain(chain: Chain, vectors: Floats) -> Floats:
    """Applies each transform in turn, in float64."""
    vectors = vectors.astype(np.float64, copy=False)
    for transform in chain:
        vectors = transform(vectors)
    return vectors


def transformed(data: LabelledVectors, chain: Chain) -> LabelledVectors:
    """The same data, with the chain applied whenever they are read."""
    return data.mapped(lambda vectors: apply_chain(chain, vectors))


def unit_length(vectors: Floats) -> Floats:
    """Each row, scaled to a length of 1."""
    lengths = np.sqrt(np.einsum("nd,nd->n", vectors, vectors))
    return vectors / np.maximum(lengths, LEAST_LENGTH)[:, None]


@dataclass(frozen=True)
class Centre:
    """A transform that subtracts a mean.

    Attributes:
        mean: (dimension,).
    """

    mean: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors - self.mean


@dataclass(frozen=True)
class Project:
    """A linear transform, such as LDA's.

    Attributes:
        matrix: (dimension in, dimension out).
    """

    matrix: Floats

    def __call__(self, vectors: Floats) -> Floats:
        return vectors @ self.matrix


@dataclass(frozen=True)
class Rescale:
    """A transform that scales some directions by their own gains, and all others by one gain.

    NAP and WCCN take this form, which needs no (dimension, dimension) matrix for supervectors.

    Attributes:
        directions: Orthonormal columns: (dimension, count).
        gains: The gain of each: (count,).
        other_gain: The gain of every direction that is orthogonal to them.
    """

    directions: Floats
    gains: Floats
    other_gain: float

    def __call__(self, vectors: Floats) -> Floats:
        change = (vectors @ self.directions) * (self.gains - self.other_gain)
        return self.other_gain * vectors + change @ self.directions.T


@dataclass(frozen=True)
class LengthNorm:
    """A transform that scales every vector to the length √dimension.

    See Garcia-Romero and Espy-Wilson, "Analysis of i-vector length normalization in speaker
    recognition systems", 2011.
    """

    def __call__(self, vectors: Floats) -> Floats:
        return unit_length(vectors) * np.sqrt(vectors.shape[1])


def train_pca(data: LabelledVectors, size: int) -> Project:
    """Trains a projection on the `size` leading principal axes, or on as many as the data span.

    Each axis is divided by the root of its singular value. That is half-way to whitening: the
    first few axes no longer outweigh the rest, and the last, noisy ones are not raised to match.
    """
    axes, singular_values = principal_axes(data, size)
    return Project(axes / np.sqrt(singular_values))


def train_nap(data: LabelledVectors, rank: int) -> Rescale:
    """Trains nuisance attribute projection, I - U Uᵀ.

    U holds the directions that vary most within speakers. See Solomonoff, Campbell and Boardman,
    "Advances in channel compensation for SVM speaker recognition", 2005.

    Args:
        data: The training vectors.
        rank: How many directions to remove.
    """
    from scipy.linalg import eigh

    data.require_repeats("NAP")
    scatter = Scatter.of(data)
    highest_rank = min(int(scatter.freedom), scatter.dimension - 1, scatter.span)
    if rank > highest_rank:
        raise SvtoolError(
            f"--nap-rank can be at most {highest_rank} for these vectors and speakers; not {rank}."
        )
    largest = (scatter.span - rank, scatter.span - 1)  # the first and last, in rising order
    _, directions = eigh(scatter.within, subset_by_index=largest, check_finite=False)
    return Rescale(scatter.lift(directions), gains=np.zeros(rank), other_gain=1.0)


def train_wccn(data: LabelledVectors, shrinkage: float | None) -> Rescale:
    """Trains within-class covariance normalisation, W^(-1/2).

    It makes W, the covariance within speakers, the identity. See Hatch, Kajarekar and Stolcke,
    "Within-class covariance normalization for SVM-based speaker recognition", 2006.

    Args:
        data: The training vectors.
        shrinkage: Of W, as `Scatter.shrunk` takes it.
    """
    data.require_repeats("WCCN")
    scatter = Scatter.of(data)
    within, outer_variance = scatter.shrunk(scatter.within, shrinkage)
    variances, directions = np.linalg.eigh(within)
    # Without a basis, the directions fill the space and there are no others.
    other_gain = 0.0 if scatter.basis is None else outer_variance**-0.5
    return Rescale(scatter.lift(directions), variances**-0.5, other_gain)


def train_lda(data: LabelledVectors, size: int, shrinkage: float | None = None) -> Project:
    """Trains linear discriminant analysis.

    It keeps the directions that best separate the speakers, scaled to unit variance within them.

    Args:
        data: The training vectors.
        size: How many directions to keep.
        shrinkage: Of the covariance within speakers, as `Scatter.shrunk` takes it.
    """
    data.require_repeats("LDA")
    scatter = Scatter.of(data)
    largest_size = min(scatter.speakers - 1, scatter.span)
    if size > largest_size:
        raise SvtoolError(
            f"--lda-dim can be at most {largest_size}, for {scatter.speakers} speakers and "
            f"vectors of {scatter.dimension} dimensions; not {size}."
        )
    within, _ = scatter.shrunk(scatter.within, shrinkage)
    axes, _ = diagonalise(scatter.between, within)
    return Project(scatter.lift(axes[:, :size]))


def diagonalise(between: Floats, within: Floats) -> tuple[Floats, Floats]:
    """Diagonalises two covariances, both (size, size), at once.

    Returns:
        Columns on which `within` is the identity and `between` is diagonal, (size, size), and
        that diagonal, largest first, (size,).
    """
    from scipy.linalg import eigh

    variances, axes = eigh(between, within, check_finite=False)
    return axes[:, ::-1], np.maximum(variances[::-1], 0)


def train_chain(
    data: LabelledVectors, options: TransformSettings, given: Chain = ()
) -> tuple[Chain, LabelledVectors]:
    """Trains the transforms that the options ask for, each on the output of those before it.

    Args:
        data: The training vectors.
        options: Which transforms to train.
        given: Transforms that are trained already, and come first.

    Returns:
        The whole chain, and the data as it transforms them.
    """
    chain = given
    shrinkage = options.residual_shrinkage
    if options.centre:
        chain += (Centre(transformed(data, chain).mean),)
    if options.pca_dim and options.pca_dim < len(transformed(data, chain).mean):
        chain += (train_pca(transformed(data, chain), options.pca_dim),)
    if options.nap_rank:
        chain += (train_nap(transformed(data, chain), options.nap_rank),)
    if options.lda_dim:
        chain += (train_lda(transformed(data, chain), options.lda_dim, shrinkage),)
    if options.wccn:
        chain += (train_wccn(transformed(data, chain), shrinkage),)
    if options.length_norm:
        chain += (LengthNorm(),)
    return chain, transformed(data, chain)
