"""Aligning frames to a mixture's components, and adding them into statistics.

A model gives the log-likelihoods of a few hundred frames in one matrix product. One compiled pass
keeps each frame's few likely components, and another adds only those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtool.arrays import Floats, Ints, slices, weighted_slices
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_each, thread_map
from svtool.models.statistics import Statistics

SCORES_PER_BATCH = 1 << 17  # log-likelihoods that stay in the L2 cache between the passes
FRAMES_PER_TASK = 8192  # also the most that are summed in float32


class Aligner(Protocol):
    @property
    def means(self) -> Floats: ...

    def log_joint(self, frames: Floats) -> Floats:
        """log w_m p(x | m) in float32: (frames, components)."""


@dataclass(frozen=True)
class Posteriors:
    """The surviving posteriors of some frames, as a sparse matrix by rows."""

    offsets: Ints
    components: Ints
    weights: Floats
    log_likelihood: float


@kernel
def _prune(
    scores: Floats,
    bits: Ints,
    reach: np.float32,
    near: Ints,
    near_words: Ints,
    offsets: Ints,
    components: Ints,
    weights: Floats,
) -> float:
    """Softmax over each row's scores within `reach` of its best. Returns the log-likelihood."""
    log_likelihood, kept = 0.0, 0
    for t in range(len(scores)):
        row = scores[t]
        # LLVM vectorises a maximum of integers but not of floats, so compare the floats' bits.
        top = np.int32(-(2**31))
        for m in range(len(row)):
            key = np.int32(bits[t, m] ^ ((bits[t, m] >> 31) & 0x7FFFFFFF))
            top = key if key > top else top
        best = np.int32(top ^ ((top >> 31) & 0x7FFFFFFF)).view(np.float32)
        least = best - reach
        for m in range(len(row)):
            near[m] = row[m] >= least
        # Survivors are few, so eight flags are tested at once.
        first = kept
        for word in range(len(near_words)):
            if near_words[word]:
                for m in range(8 * word, 8 * word + 8):
                    components[kept] = m
                    kept += near[m]
        total = np.float32(0)
        for k in range(first, kept):
            weights[k] = np.exp(row[components[k]] - best)
            total += weights[k]
        for k in range(first, kept):
            weights[k] /= total
        offsets[t + 1] = kept
        log_likelihood += best + np.log(total)
    return log_likelihood


@kernel
def _add_moments(
    frames: Floats,
    means: Floats,
    offsets: Ints,
    components: Ints,
    weights: Floats,
    counts: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    """`squares` is empty where they are not wanted."""
    for t in range(len(frames)):
        for k in range(offsets[t], offsets[t + 1]):
            m, weight = components[k], weights[k]
            counts[m] += weight
            for d in range(frames.shape[1]):
                sums[m, d] += weight * (frames[t, d] - means[m, d])
            if len(squares):
                for d in range(frames.shape[1]):
                    deviation = frames[t, d] - means[m, d]
                    squares[m, d] += weight * deviation * deviation


def align(aligner: Aligner, frames: Floats, prune: float) -> Iterator[tuple[Floats, Posteriors]]:
    """Batches of the frames, each with its posteriors (A, eqs. 1 and 52)."""
    size = len(aligner.means)
    reach = np.float32(-np.log(prune) if prune else 1e30)
    near = np.zeros(-(-size // 8) * 8, np.uint8)
    batches = -(-len(frames) // max(128, min(2048, SCORES_PER_BATCH // size)))
    for rows in slices(len(frames), -(-len(frames) // batches)):
        scores = aligner.log_joint(frames[rows])
        offsets = np.zeros(len(scores) + 1, np.int64)
        components = np.empty(scores.size + 1, np.uint32)
        weights = np.empty(scores.size, np.float32)
        flags = near, near.view(np.uint64)
        total = _prune(scores, scores.view(np.int32), reach, *flags, offsets, components, weights)
        yield frames[rows], Posteriors(offsets, components, weights, total)


def add_moments(
    aligner: Aligner, frames: Floats, prune: float, into: Statistics, row: int
) -> float:
    """Adds frames to one row of the statistics, and returns their log-likelihood."""
    means, total = aligner.means.astype(np.float32, copy=False), 0.0
    counts, sums = into.counts[row], into.centred_sums[row]
    squares = sums[:0] if into.centred_squares is None else into.centred_squares[row]
    for batch, found in align(aligner, frames, prune):
        sparse = found.offsets, found.components, found.weights
        _add_moments(batch, means, *sparse, counts, sums, squares)
        total += found.log_likelihood
    return total


def sum_moments(aligner: Aligner, frames: Floats, prune: float, into: Sums) -> None:
    """Adds the statistics and log-likelihood of any number of frames, in float64."""

    def task(rows: slice) -> tuple[Statistics, float]:
        stats = Statistics.zeros(np.zeros(1), aligner.means.shape, second_order=True)
        return stats, add_moments(aligner, frames[rows], prune, stats, 0)

    for stats, total in thread_map(task, slices(len(frames), FRAMES_PER_TASK)):
        moments = {"sums": stats.centred_sums[0], "squares": stats.squares[0]}
        into.add(counts=stats.counts[0], log_likelihood=total, **moments)


def collect_statistics(
    aligner: Aligner,
    utterances: Sequence[Floats],
    seconds: Floats,
    prune: float,
    second_order: bool = False,
) -> Statistics:
    """The statistics of each utterance's frames."""
    stats = Statistics.zeros(seconds, aligner.means.shape, second_order)
    lengths = np.array([len(frames) for frames in utterances])

    def short_ones(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            if lengths[row] <= FRAMES_PER_TASK:
                add_moments(aligner, utterances[row], prune, stats, row)

    thread_each(short_ones, weighted_slices(lengths, FRAMES_PER_TASK / 2))
    for row in np.flatnonzero(lengths > FRAMES_PER_TASK).tolist():
        sum_moments(aligner, utterances[row], prune, sums := Sums())
        stats.counts[row], stats.centred_sums[row] = sums["counts"], sums["sums"]
        if second_order:
            stats.squares[row] = sums["squares"]
    return stats


@dataclass(frozen=True)
class FrameBlock:
    """Training frames, with the pruning to align them by."""

    frames: Floats
    prune: float
