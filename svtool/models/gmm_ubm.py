"""GMM-UBM scoring: the log-likelihood ratio, per frame, of a model with MAP-adapted means."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.sparse import csr_array

from svtool.arrays import Floats, Ints, groups_of, slices
from svtool.backend.scorer import Side
from svtool.compute.threads import thread_map
from svtool.models.adaptation import Adapted
from svtool.models.alignment import align, collect_statistics
from svtool.models.diagonal import Relevance
from svtool.models.gmm import Gmm
from svtool.options.models import Adapting

MODELS_PER_PASS = 256
GREATEST_EXPONENT = 80  # float32 holds e to this power, and to its negative


@dataclass(frozen=True)
class _Aligned:
    """Some frames' surviving (frame, component) pairs, ordered by component."""

    deviations: Floats  # [x - μ, 1]: (pairs, dimension + 1)
    runs: list[tuple[int, slice]]  # each component's pairs
    posteriors: csr_array  # (frames, pairs)

    def log_ratios(self, models: Floats) -> Floats:
        """Summed over the frames, for `models` of (components, dimension + 1, models)."""
        ratios = np.empty((len(self.deviations), models.shape[2]), np.float32)
        for component, run in self.runs:
            np.matmul(self.deviations[run], models[component], out=ratios[run])
        np.exp(ratios.clip(-GREATEST_EXPONENT, GREATEST_EXPONENT, out=ratios), out=ratios)
        return np.log(self.posteriors @ ratios).sum(axis=0, dtype=np.float64)


@dataclass(frozen=True)
class GmmUbm:
    """p(x | model) / p(x | UBM) is the sum of the UBM's posteriors times each component's ratio.

    So only the components that survive pruning are evaluated, and a ratio's log is linear in x.
    """

    model: Gmm | Relevance
    options: Adapting
    prune: float
    matrix_advantage: ClassVar[float] = 1

    def enrol(self, items: tuple[Sequence[Floats], Floats], sizes: Ints) -> Side:
        """`items` are each utterance's frames, and their seconds."""
        ubm = self.model.aligner
        stats = collect_statistics(ubm, *items, self.prune).pooled(sizes)
        shifts = Adapted.of(self.model, stats, self.options).shifts
        slopes = shifts / ubm.variances.astype(np.float32)
        rows = np.concatenate([slopes, -np.vecdot(slopes, shifts)[..., None] / 2], axis=2)
        return Side(rows, np.zeros(len(sizes)))

    def _align(self, frames: Floats) -> list[_Aligned]:
        ubm, pieces = self.model.aligner, []
        for batch, found in align(ubm, frames, self.prune):
            count = found.offsets[-1]
            order = np.argsort(found.components[:count].astype(np.uint16), kind="stable")
            components, owners = (
                found.components[order],
                np.repeat(np.arange(len(batch)), np.diff(found.offsets))[order],
            )
            deviations = np.ones((count, frames.shape[1] + 1), np.float32)
            np.subtract(
                batch[owners], ubm.means.astype(np.float32)[components], out=deviations[:, :-1]
            )
            visited, starts, sizes = np.unique(components, return_index=True, return_counts=True)
            runs = [
                (m, slice(a, a + n))
                for m, a, n in zip(*map(np.ndarray.tolist, (visited, starts, sizes)), strict=True)
            ]
            posteriors = csr_array(
                (found.weights[:count].copy(), np.argsort(order), found.offsets),
                (len(batch), count),
            )
            pieces.append(_Aligned(deviations, runs, posteriors))
        return pieces

    def test(self, items: tuple[Sequence[Floats], Floats]) -> Side:
        rows = np.empty(len(items[0]), object)
        for row, pieces in enumerate(thread_map(self._align, items[0])):
            rows[row] = pieces
        return Side(rows, np.array([len(frames) for frames in items[0]], float))

    def matrix(self, enrol: Side, test: Side) -> Floats:
        scores = np.empty((len(enrol), len(test)))
        for part in slices(len(enrol), MODELS_PER_PASS):
            models = np.ascontiguousarray(enrol.rows[part].transpose(1, 2, 0))
            for column, pieces in enumerate(test.rows):
                scores[part, column] = sum(piece.log_ratios(models) for piece in pieces)
        return scores / test.terms

    def pairs(self, enrol: Side, test: Side, models: Ints, tests: Ints) -> Floats:
        scores = np.empty(len(models))
        for trials in groups_of(tests):
            scores[trials] = self.matrix(enrol[models[trials]], test[tests[trials[:1]]])[:, 0]
        return scores
