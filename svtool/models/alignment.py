"""Aligning frames to a mixture's components, and adding them into statistics.

A model gives the log-likelihoods of a few hundred frames in one matrix product. One compiled pass
keeps each frame's few likely components, and another adds only those. A model that is on a GPU
aligns there, by `dense_alignment`.

Everywhere, `prune` drops a frame's posteriors below that fraction of its largest; 0 keeps all.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from svtool.arrays import Floats, Ints, divide_up, slices, weighted_slices
from svtool.compute.devices import is_on_gpu
from svtool.compute.kernels import kernel
from svtool.compute.sums import Sums
from svtool.compute.threads import thread_each, thread_map
from svtool.models.dense_alignment import dense_statistics
from svtool.models.statistics import Statistics

SCORES_PER_BATCH = 1 << 17  # log-likelihoods that stay in the L2 cache between the passes
LEAST_BATCH_FRAMES = 128
MOST_BATCH_FRAMES = 2048
FRAMES_PER_TASK = 8192  # also the most that are summed in float32
FLAGS_PER_WORD = 8  # bytes in a uint64
MAGNITUDE_BITS = 0x7FFFFFFF  # all of a float32 but its sign
UNLIMITED_MARGIN = 1e30  # finite, because kernels are compiled on the promise of no infinities


class Aligner(Protocol):
    """A mixture to whose components frames can be aligned."""

    @property
    def means(self) -> Floats:
        """The centres of the statistics: (components, dimension)."""

    def log_joint(self, frames: Floats) -> Floats:
        """log w_m p(x | m) of each frame x and component m, in float32: (frames, components)."""


@dataclass(frozen=True)
class FrameBlock:
    """A block of training frames, (frames, dimension), with the pruning to align them by."""

    frames: Floats
    prune: float


@dataclass(frozen=True)
class Posteriors:
    """The posteriors η that survive pruning, as a sparse matrix with a row for each frame.

    Attributes:
        offsets: Frame t has the entries from offsets[t] to offsets[t + 1]: (frames + 1,).
        components: Each entry's component. Anything past the last offset is unused.
        weights: Each entry's posterior. A frame's posteriors sum to 1.
        log_likelihood: Of all the frames.
    """

    offsets: Ints
    components: Ints
    weights: Floats
    log_likelihood: float


@kernel
def _pruned_softmax(
    scores: Floats,
    score_bits: Ints,
    margin: np.float32,
    survives: Ints,
    survives_words: Ints,
    offsets: Ints,
    components: Ints,
    weights: Floats,
) -> float:
    """Fills the arrays of `Posteriors` from the scores within `margin` of each row's best.

    `score_bits` is `scores` viewed as int32. `survives` is scratch, a byte for each component, and
    `survives_words` views it as uint64. Returns the log-likelihood.
    """
    log_likelihood = 0.0
    kept = 0
    for t in range(len(scores)):
        row = scores[t]

        # LLVM vectorises a maximum of integers but not of floats. Floats sort as their bits do,
        # once the magnitude of each negative one is flipped; a second flip undoes the first.
        best_key = np.int32(-(2**31))
        for m in range(len(row)):
            bits = score_bits[t, m]
            key = np.int32(bits ^ ((bits >> 31) & MAGNITUDE_BITS))
            best_key = key if key > best_key else best_key
        best = np.int32(best_key ^ ((best_key >> 31) & MAGNITUDE_BITS)).view(np.float32)

        threshold = best - margin
        for m in range(len(row)):
            survives[m] = row[m] >= threshold

        # Survivors are few, so a word of flags is tested at once. Within a word, to avoid a
        # branch, every component is written, and the next overwrites it unless it survives.
        first = kept
        for word in range(len(survives_words)):
            if survives_words[word]:
                for m in range(FLAGS_PER_WORD * word, FLAGS_PER_WORD * word + FLAGS_PER_WORD):
                    components[kept] = m
                    kept += survives[m]

        total = np.float32(0)
        for k in range(first, kept):
            weights[k] = np.exp(row[components[k]] - best)
            total += weights[k]
        for k in range(first, kept):
            weights[k] /= total
        offsets[t + 1] = kept
        log_likelihood += best + np.log(total)
    return log_likelihood


def _batches(frame_count: int, component_count: int) -> Iterator[slice]:
    """Ranges of frames, of nearly equal length, whose scores fit in the cache."""
    longest = max(LEAST_BATCH_FRAMES, min(MOST_BATCH_FRAMES, SCORES_PER_BATCH // component_count))
    batch_count = divide_up(frame_count, longest)
    return slices(frame_count, divide_up(frame_count, batch_count))


def align(aligner: Aligner, frames: Floats, prune: float) -> Iterator[tuple[Floats, Posteriors]]:
    """Batches of the frames, each with its posteriors (Jiang and Leung, eqs. 1 and 52)."""
    component_count = len(aligner.means)
    margin = np.float32(-np.log(prune) if prune else UNLIMITED_MARGIN)
    survives_words = np.zeros(divide_up(component_count, FLAGS_PER_WORD), np.uint64)
    survives = survives_words.view(np.uint8)
    for rows in _batches(len(frames), component_count):
        batch = frames[rows]
        scores = aligner.log_joint(batch)
        score_bits = scores.view(np.int32)
        offsets = np.zeros(len(scores) + 1, np.int64)
        components = np.empty(scores.size + 1, np.uint32)  # the kernel writes one entry ahead
        weights = np.empty(scores.size, np.float32)
        log_likelihood = _pruned_softmax(
            scores, score_bits, margin, survives, survives_words, offsets, components, weights
        )
        yield batch, Posteriors(offsets, components, weights, log_likelihood)


@kernel
def _add_aligned_frames(
    frames: Floats,
    means: Floats,
    offsets: Ints,
    components: Ints,
    weights: Floats,
    counts: Floats,
    sums: Floats,
    squares: Floats,
) -> None:
    """Adds to N, F and S by the arrays of `Posteriors`. `squares` is empty if S is not wanted."""
    for t in range(len(frames)):
        for k in range(offsets[t], offsets[t + 1]):
            m = components[k]
            weight = weights[k]
            counts[m] += weight
            for d in range(frames.shape[1]):
                sums[m, d] += weight * (frames[t, d] - means[m, d])
            if len(squares):
                for d in range(frames.shape[1]):
                    deviation = frames[t, d] - means[m, d]
                    squares[m, d] += weight * deviation * deviation


def _add_to_row(
    aligner: Aligner, frames: Floats, prune: float, into: Statistics, row: int
) -> float:
    """Adds frames to one row of the statistics, in float32, and returns their log-likelihood."""
    means = aligner.means.astype(np.float32, copy=False)
    counts = into.counts[row]
    sums = into.centred_sums[row]
    squares = sums[:0] if into.centred_squares is None else into.centred_squares[row]
    log_likelihood = 0.0
    for batch, posteriors in align(aligner, frames, prune):
        _add_aligned_frames(
            batch,
            means,
            posteriors.offsets,
            posteriors.components,
            posteriors.weights,
            counts,
            sums,
            squares,
        )
        log_likelihood += posteriors.log_likelihood
    return log_likelihood


def sum_moments(aligner: Aligner, frames: Floats, prune: float, into: Sums) -> None:
    """Adds the statistics of any number of frames to float64 sums, on the threads.

    The sums are "counts" (N), "sums" (F), "squares" (S) and "log_likelihood".
    """

    seconds = np.zeros(1)

    def moments_of(rows: slice) -> tuple[Statistics, float]:
        stats = Statistics.zeros(seconds, aligner.means.shape, second_order=True)
        log_likelihood = _add_to_row(aligner, frames[rows], prune, stats, row=0)
        return stats, log_likelihood

    parts: Iterable[tuple[Statistics, float]]
    if is_on_gpu(aligner.means):
        parts = [dense_statistics(aligner, [frames], seconds, prune, second_order=True)]
    else:
        parts = thread_map(moments_of, slices(len(frames), FRAMES_PER_TASK))
    for stats, log_likelihood in parts:
        into.add(
            counts=stats.counts[0],
            log_likelihood=log_likelihood,
            sums=stats.centred_sums[0],
            squares=stats.squares[0],
        )


def collect_statistics(
    aligner: Aligner,
    utterances: Sequence[Floats],
    seconds: Floats,
    prune: float,
    second_order: bool = False,
) -> Statistics:
    """The Baum-Welch statistics of each utterance (Jiang and Leung, eqs. 21-23).

    Args:
        aligner: The mixture that aligns the frames.
        utterances: The frames of each: (frames, dimension).
        seconds: The net speech of each: (utterances,).
        prune: The least posterior that is kept, as a fraction of its frame's largest.
        second_order: Whether to collect S too.

    Returns:
        The statistics, on the aligner's device.
    """
    if is_on_gpu(aligner.means):
        stats, _ = dense_statistics(aligner, utterances, seconds, prune, second_order)
        return stats

    stats = Statistics.zeros(seconds, aligner.means.shape, second_order)
    lengths = np.array([len(frames) for frames in utterances])
    is_long = lengths > FRAMES_PER_TASK

    # Several short utterances make one task, and a long one makes several.
    def add_short_utterances(rows: slice) -> None:
        for row in range(rows.start, rows.stop):
            if not is_long[row]:
                _add_to_row(aligner, utterances[row], prune, stats, row)

    thread_each(add_short_utterances, weighted_slices(lengths, FRAMES_PER_TASK / 2))
    for row in np.flatnonzero(is_long).tolist():
        sums = Sums()
        sum_moments(aligner, utterances[row], prune, sums)
        stats.counts[row] = sums["counts"]
        stats.centred_sums[row] = sums["sums"]
        if second_order:
            stats.squares[row] = sums["squares"]
    return stats
