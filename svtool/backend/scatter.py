"""Second-order summaries of labelled vectors, from which transforms and PLDA are trained."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svtool.arrays import Floats, Ints
from svtool.errors import SvtoolError

VARIANCE_FLOOR = 1e-8  # of any direction, as a fraction of the mean: a constant one stays finite


@dataclass(frozen=True)
class LabelledVectors:
    """Vectors that can be read again and again, a block at a time, with their speakers."""

    read: Callable[[], Iterable[Floats]]
    labels: Ints  # from 0, with none unused

    @classmethod
    def of(cls, vectors: Floats, labels: Ints) -> "LabelledVectors":
        return cls(lambda: [vectors], np.unique(labels, return_inverse=True)[1])

    def mapped(self, function: Callable[[Floats], Floats]) -> "LabelledVectors":
        return replace(self, read=lambda: map(function, self.read()))

    def blocks(self) -> Iterator[tuple[Floats, Ints]]:
        start = 0
        for vectors in self.read():
            yield vectors.astype(np.float64), self.labels[start : start + len(vectors)]
            start += len(vectors)

    @cached_property
    def mean(self) -> Floats:
        return np.sum([block.sum(0, dtype=np.float64) for block in self.read()], 0) / len(
            self.labels
        )

    def require_repeats(self, what: str) -> None:
        counts = np.bincount(self.labels)
        if len(counts) < 2:
            raise SvtoolError(f"{what} needs at least two speakers, and the data have one.")
        if counts.max() < 2:
            raise SvtoolError(
                f"{what} needs speakers with two or more utterances, and each of the "
                f"{len(counts)} has one. Check the speaker labels."
            )


def add_by_label(totals: Floats, labels: Ints, rows: Floats) -> None:
    """totals[label] += row, for each row."""
    order = np.argsort(labels, kind="stable")
    present, starts = np.unique(labels[order], return_index=True)
    totals[present] += np.add.reduceat(rows[order], starts)


@dataclass(frozen=True)
class Scatter:
    """About the mean, and in the data's own span where there are more dimensions than vectors."""

    mean: Floats  # (dimension,)
    basis: Floats | None  # orthonormal: (dimension, span); None for the whole space
    counts: Floats  # (speakers,)
    sums: Floats  # (speakers, span)
    total: Floats  # (span, span)

    @classmethod
    def of(
        cls, data: LabelledVectors, weigh: Callable[[Floats], Floats] | None = None
    ) -> "Scatter":
        """`weigh` gives each centred vector a weight; it needs data that fill their space."""
        mean, speakers = data.mean, data.labels.max() + 1
        if len(mean) > len(data.labels) and weigh is None:
            return cls._in_span(data, mean)
        counts, sums = np.zeros(speakers), np.zeros((speakers, len(mean)))
        total = np.zeros((len(mean), len(mean)))
        for vectors, labels in data.blocks():
            vectors -= mean
            weights = weigh(vectors) if weigh else np.ones(len(vectors))
            counts += np.bincount(labels, weights, speakers)
            add_by_label(sums, labels, vectors * weights[:, None])
            vectors *= np.sqrt(weights)[:, None]
            total += vectors.T @ vectors
        return cls(mean, None, counts, sums, _varying(total))

    @classmethod
    def _in_span(cls, data: LabelledVectors, mean: Floats) -> "Scatter":
        centred = np.concatenate([vectors - mean for vectors, _ in data.blocks()])
        energies, axes = np.linalg.eigh(_varying(centred @ centred.T))
        kept = energies > 1e-10 * energies[-1]
        lengths, axes = np.sqrt(energies[kept]), axes[:, kept]
        sums = np.zeros((data.labels.max() + 1, len(lengths)))
        add_by_label(sums, data.labels, axes * lengths)
        counts = np.bincount(data.labels).astype(float)
        return cls(mean, centred.T @ (axes / lengths), counts, sums, np.diag(lengths**2))

    @property
    def dimension(self) -> int:
        return len(self.mean)

    @cached_property
    def between(self) -> Floats:
        """The scatter of the speakers' means, each weighted by its count."""
        scaled = self.sums / np.sqrt(self.counts)[:, None]
        return scaled.T @ scaled

    @property
    def freedom(self) -> float:
        """Degrees of freedom of the scatter within speakers."""
        return max(1.0, float(self.counts.sum() - len(self.counts)))

    @property
    def within(self) -> Floats:
        """The covariance within speakers."""
        return (self.total - self.between) / self.freedom

    def shrunk(self, covariance: Floats, share: float | None) -> tuple[Floats, float]:
        """The covariance moved towards a sphere, and its variance outside the span.

        By default the share grows with the dimension, as the sample becomes too small for it.
        """
        if share is None:
            share = self.dimension / (self.dimension + self.freedom)
        floor = VARIANCE_FLOOR * np.trace(self.total) / self.counts.sum()
        sphere = float(share * np.trace(covariance) + floor) / self.dimension
        shrunk = (1 - share) * covariance
        shrunk[np.diag_indices_from(shrunk)] += sphere
        return shrunk, sphere

    def lift(self, directions: Floats) -> Floats:
        """Directions in the span, as directions of the whole space."""
        return directions if self.basis is None else self.basis @ directions


def _varying(scatter: Floats) -> Floats:
    if not np.trace(scatter) > 0:
        raise SvtoolError(
            "All the training vectors are the same, so nothing can be learnt from them."
        )
    return scatter
