"""Labelled vectors, and the second-order summary from which transforms and PLDA are trained."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.errors import SvtoolError

VARIANCE_FLOOR = 1e-8  # of any direction, as a fraction of the mean: a constant one stays finite
SPAN_TOLERANCE = 1e-10  # a direction with less of the largest one's energy is rounding error


@dataclass(frozen=True)
class LabelledVectors:
    """Vectors with their speakers, which can be read many times, a block at a time.

    Attributes:
        read: Starts a pass over the vectors. Each block is (its vectors, dimension).
        labels: Each vector's speaker, numbered from 0 with no number unused: (vectors,).
    """

    read: Callable[[], Iterable[Floats]]
    labels: Ints

    @classmethod
    def of(cls, vectors: Floats, labels: Ints) -> "LabelledVectors":
        """Vectors that are in memory already. The labels may be any values that can be sorted."""
        _, numbered_labels = np.unique(labels, return_inverse=True)
        return cls(lambda: [vectors], numbered_labels)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def speakers(self) -> int:
        """The number of speakers."""
        return int(self.labels.max()) + 1

    @cached_property
    def mean(self) -> Floats:
        """The mean of all the vectors: (dimension,)."""
        block_sums = [block.sum(axis=0, dtype=np.float64) for block in self.read()]
        return np.sum(block_sums, axis=0) / len(self)

    def mapped(self, function: Callable[[Floats], Floats]) -> "LabelledVectors":
        """The same data, with `function` applied to each block whenever it is read."""
        return replace(self, read=lambda: map(function, self.read()))

    def blocks(self) -> Iterator[tuple[Floats, Ints]]:
        """Each block with its labels, as a float64 copy that the caller may change."""
        start = 0
        for vectors in self.read():
            yield vectors.astype(np.float64), self.labels[start : start + len(vectors)]
            start += len(vectors)

    def require_repeats(self, what: str) -> None:
        """Refuses labels that cannot show both how speakers differ and how one speaker varies.

        Args:
            what: The method that needs them, as the error names it.
        """
        counts = np.bincount(self.labels)
        if len(counts) < 2:
            raise SvtoolError(f"{what} needs at least two speakers, and the data have one.")
        if counts.max() < 2:
            raise SvtoolError(
                f"{what} needs speakers with two or more utterances, and each of the "
                f"{len(counts)} has one. Check the speaker labels."
            )


@dataclass(frozen=True)
class Scatter:
    """The statistics of labelled vectors about their mean, up to the second order.

    With more dimensions than vectors, they are kept in the span of the vectors, so that no
    matrix is (dimension, dimension). Otherwise the span is the whole space.

    Attributes:
        mean: Of all the vectors: (dimension,).
        basis: Orthonormal columns of the span: (dimension, span). None for the whole space.
        counts: Each speaker's number of vectors, or their total weight: (speakers,).
        sums: The sum of each speaker's centred vectors: (speakers, span).
        total: Σ x xᵀ over all the centred vectors: (span, span).
    """

    mean: Floats
    basis: Floats | None
    counts: Floats
    sums: Floats
    total: Floats

    @classmethod
    def of(
        cls, data: LabelledVectors, weigh: Callable[[Floats], Floats] | None = None
    ) -> "Scatter":
        """Accumulates the scatter of some vectors.

        Args:
            data: The vectors and their speakers.
            weigh: Gives a weight to each vector of a centred block. A weighted scatter is always
                in the whole space.
        """
        mean = data.mean
        dimension = len(mean)
        if dimension > len(data) and weigh is None:
            return cls._in_span(data)
        speakers = data.speakers
        counts = np.zeros(speakers)
        sums = np.zeros((speakers, dimension))
        total = np.zeros((dimension, dimension))
        for vectors, labels in data.blocks():
            vectors -= mean
            weights = weigh(vectors) if weigh else np.ones(len(vectors))
            counts += np.bincount(labels, weights, minlength=speakers)
            _add_by_label(sums, labels, vectors * weights[:, None])
            vectors *= np.sqrt(weights)[:, None]
            total += vectors.T @ vectors
        require_variation(total)
        return cls(mean, None, counts, sums, total)

    @classmethod
    def _in_span(cls, data: LabelledVectors) -> "Scatter":
        """The scatter on the vectors' principal axes, which their Gram matrix gives."""
        centred = np.concatenate([vectors - data.mean for vectors, _ in data.blocks()])
        gram = centred @ centred.T
        require_variation(gram)
        energies, combinations = np.linalg.eigh(gram)
        del gram  # the basis needs the room
        is_kept = energies > SPAN_TOLERANCE * energies[-1]
        singular_values = np.sqrt(energies[is_kept])
        combinations = combinations[:, is_kept]  # (vectors, span)
        sums = np.zeros((data.speakers, len(singular_values)))
        _add_by_label(sums, data.labels, combinations * singular_values)
        return cls(
            mean=data.mean,
            basis=centred.T @ (combinations / singular_values),
            counts=np.bincount(data.labels).astype(float),
            sums=sums,
            total=np.diag(singular_values**2),
        )

    @property
    def dimension(self) -> int:
        """The size of a vector."""
        return len(self.mean)

    @property
    def span(self) -> int:
        """The number of directions in which the statistics are kept."""
        return len(self.total)

    @property
    def speakers(self) -> int:
        """The number of speakers."""
        return len(self.counts)

    @property
    def freedom(self) -> float:
        """The degrees of freedom of the scatter within speakers."""
        return max(1.0, float(self.counts.sum() - self.speakers))

    @cached_property
    def between(self) -> Floats:
        """The scatter of the speakers' means, each weighted by its count: (span, span)."""
        weighted_means = self.sums / np.sqrt(self.counts)[:, None]
        return weighted_means.T @ weighted_means

    @property
    def within(self) -> Floats:
        """The covariance within speakers: (span, span)."""
        return (self.total - self.between) / self.freedom

    def shrunk(self, covariance: Floats, share: float | None) -> tuple[Floats, float]:
        """Moves a covariance C towards a sphere: (1 - share) C + share I tr(C) / dimension.

        Args:
            covariance: C: (span, span).
            share: From 0 to 1. If None, it grows with the dimension, as the sample becomes too
                small for it.

        Returns:
            The new covariance in the span, and its variance in any direction outside the span.
        """
        if share is None:
            share = self.dimension / (self.dimension + self.freedom)
        floor = VARIANCE_FLOOR * np.trace(self.total) / self.counts.sum()
        sphere_variance = float(share * np.trace(covariance) + floor) / self.dimension
        shrunk = (1 - share) * covariance
        shrunk[np.diag_indices_from(shrunk)] += sphere_variance
        return shrunk, sphere_variance

    def lift(self, directions: Floats) -> Floats:
        """Directions in the span, (span, ...), as directions of the whole space, (dimension, ...)."""
        return directions if self.basis is None else self.basis @ directions


def _add_by_label(totals: Floats, labels: Ints, rows: Floats) -> None:
    """totals[label] += row, for each row."""
    order = np.argsort(labels, kind="stable")
    present_labels, starts = np.unique(labels[order], return_index=True)
    totals[present_labels] += np.add.reduceat(rows[order], starts)


def require_variation(products: Floats) -> None:
    """Refuses centred vectors whose scatter, or Gram matrix, is zero."""
    if not np.trace(products) > 0:
        raise SvtoolError(
            "All the training vectors are the same, so nothing can be learnt from them."
        )
