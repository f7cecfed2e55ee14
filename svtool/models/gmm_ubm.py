"""GMM-UBM scoring: the log-likelihood ratio, per frame, of a model with MAP-adapted means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import cython_blas
from scipy.sparse import csr_array

from svtool.arrays import Floats, Ints, groups_of, offsets_of, slices
from svtool.backend.scorer import PairScorer, PreparedSide
from svtool.compute.kernels import kernel, routine
from svtool.compute.threads import thread_map
from svtool.models.adaptation import Adapted
from svtool.models.alignment import align, collect_statistics
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.models.options import MapSettings

MODELS_PER_PASS = 64
GREATEST_EXPONENT = 80  # float32 holds e to this power, and to its negative


@kernel
def _component_ratios(
    gemm: Any,
    frames: Floats,
    owners: Ints,
    starts: Ints,
    means: Floats,
    models: Floats,
    chosen: Ints,
    deviations: Floats,
    slopes: Floats,
    sizes: Ints,
    letters: Ints,
    scalars: Floats,
    ratios: Floats,
) -> None:
    """For each component, one product of its frames' [x - μ, 1] with the chosen models' rows."""
    width, least, greatest = (
        frames.shape[1],
        np.float32(-GREATEST_EXPONENT),
        np.float32(GREATEST_EXPONENT),
    )
    columns, transposed, one = sizes.ctypes.data, letters.ctypes.data, scalars.ctypes.data
    rows, depth, plain, zero = (
        columns + np.uint64(4),
        columns + np.uint64(8),
        transposed + np.uint64(1),
        one + np.uint64(4),
    )
    for m in range(len(means)):
        first, sizes[1] = starts[m], starts[m + 1] - starts[m]
        if not sizes[1]:
            continue
        for i in range(sizes[1]):
            frame = frames[owners[first + i]]
            for d in range(width):
                deviations[i, d] = frame[d] - means[m, d]
        for e in range(len(chosen)):
            model = models[chosen[e], m]
            for d in range(width + 1):
                slopes[e, d] = model[d]
        out = ratios[first * len(chosen) : starts[m + 1] * len(chosen)]
        left, right = slopes.ctypes.data, deviations.ctypes.data
        gemm(
            transposed,
            plain,
            columns,
            rows,
            depth,
            one,
            left,
            depth,
            right,
            depth,
            zero,
            out.ctypes.data,
            columns,
        )
        for i in range(len(out)):
            out[i] = least if out[i] < least else greatest if out[i] > greatest else out[i]


@dataclass(frozen=True)
class _Aligned:
    """Some frames, with their surviving (frame, component) pairs ordered by component."""

    frames: Floats
    owners: Ints  # each pair's frame
    starts: Ints  # where each component's pairs start
    posteriors: csr_array  # (frames, pairs)

    def log_ratios(self, means: Floats, models: Floats, chosen: Ints) -> Floats:
        """Summed over the frames, for some of the `models`: (models, components, dimension + 1)."""
        ratios, depth = np.empty((len(self.owners), len(chosen)), np.float32), models.shape[2]
        scratch = (
            np.ones((len(self.frames), depth), np.float32),
            np.empty((len(chosen), depth), np.float32),
            np.array([len(chosen), 0, depth], np.int32),
            np.array(list(b"TN"), np.uint8),
            np.array([1, 0], np.float32),
        )
        given = self.frames, self.owners, self.starts, means, models, chosen
        _component_ratios(routine(cython_blas, "sgemm", 13), *given, *scratch, ratios.reshape(-1))
        return np.log(self.posteriors @ np.exp(ratios, out=ratios)).sum(axis=0, dtype=np.float64)


@dataclass(frozen=True)
class GmmUbm(PairScorer):
    """p(x | model) / p(x | UBM) is the sum of the UBM's posteriors times each component's ratio.

    So only the components that survive pruning are evaluated, and a ratio's log is linear in x.
    """

    model: Gmm | Relevance
    options: MapSettings
    prune: float

    def enrol(self, items: tuple[Sequence[Floats], Floats], sizes: Ints) -> PreparedSide:
        """`items` are each utterance's frames, and their seconds."""
        ubm = self.model.aligner
        stats = collect_statistics(ubm, *items, self.prune).pooled(sizes)
        shifts = Adapted.of(self.model, stats, self.options).shifts
        slopes = shifts / ubm.variances.astype(np.float32)
        rows = np.concatenate([slopes, -np.vecdot(slopes, shifts)[..., None] / 2], axis=2)
        return PreparedSide(rows, np.zeros(len(sizes)))

    def _align(self, frames: Floats) -> list[_Aligned]:
        ubm, pieces = self.model.aligner, []
        for batch, found in align(ubm, frames, self.prune):
            count = found.offsets[-1]
            order = np.argsort(found.components[:count].astype(np.uint16), kind="stable")
            owners = np.repeat(np.arange(len(batch)), np.diff(found.offsets))[order]
            starts = offsets_of(np.bincount(found.components[:count], minlength=len(ubm.means)))
            places = np.empty_like(order)
            places[order] = np.arange(count)
            posteriors = csr_array(
                (found.weights[:count].copy(), places, found.offsets),
                (len(batch), count),
            )
            pieces.append(_Aligned(batch, owners, starts, posteriors))
        return pieces

    def test(self, items: tuple[Sequence[Floats], Floats]) -> PreparedSide:
        rows = np.empty(len(items[0]), object)
        for row, pieces in enumerate(thread_map(self._align, items[0])):
            rows[row] = pieces
        return PreparedSide(rows, np.array([len(frames) for frames in items[0]], float))

    def pairs(self, enrol: PreparedSide, test: PreparedSide, models: Ints, tests: Ints) -> Floats:
        scores, means = np.empty(len(models)), self.model.aligner.means.astype(np.float32)
        for own in groups_of(tests):
            for trials in (own[part] for part in slices(len(own), MODELS_PER_PASS)):
                pieces, chosen = test.rows[tests[own[0]]], models[trials].astype(np.int64)
                scores[trials] = sum(
                    piece.log_ratios(means, enrol.rows, chosen) for piece in pieces
                )
        return scores / test.terms[tests]
