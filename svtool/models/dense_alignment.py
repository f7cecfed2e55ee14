"""Aligning frames on a GPU, where a product with all the posteriors costs less than picking some.

It gives what `alignment`'s kernels give. Pruned posteriors stay in the matrix, as zeros.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from svtool.arrays import Floats, offsets_of, slices
from svtool.models.powers import expand
from svtool.models.statistics import Statistics

if TYPE_CHECKING:
    from svtool.models.alignment import Aligner

SCORES_PER_BATCH = 1 << 26
MOST_BATCH_FRAMES = 1 << 15  # that one product sums in float32


def _posteriors(aligner: "Aligner", frames: Floats, prune: float) -> tuple[Floats, Floats]:
    """The posteriors η, (frames, components), and the log-likelihood of all the frames."""
    scores = aligner.log_joint(frames)
    best = scores.max(axis=1, keepdims=True)
    scores -= best
    weights = np.exp(scores, out=scores)
    weights *= weights >= prune
    totals = weights.sum(axis=1, keepdims=True)
    weights /= totals
    return weights, (best + np.log(totals)).sum(dtype=np.float64)


def dense_statistics(
    aligner: "Aligner",
    utterances: Sequence[Floats],
    seconds: Floats,
    prune: float,
    second_order: bool,
) -> tuple[Statistics, float]:
    """`collect_statistics` where the aligner's arrays are, and the log-likelihood of all frames."""
    means = aligner.means.astype(np.float32)
    components, dimension = means.shape
    centre = means.mean(axis=0)
    frames = np.asarray(np.concatenate(utterances, dtype=np.float32), like=means)
    offsets = offsets_of([len(utterance) for utterance in utterances])

    moments = np.zeros((len(utterances), components, 2 * dimension + 1), np.float32, like=means)
    log_likelihood = np.zeros((), like=means)
    for batch in slices(len(frames), min(MOST_BATCH_FRAMES, SCORES_PER_BATCH // components)):
        posteriors, batch_log_likelihood = _posteriors(aligner, frames[batch], prune)
        log_likelihood += batch_log_likelihood
        powers = expand(frames[batch], centre)
        edges = offsets.clip(batch.start, batch.stop) - batch.start  # of the utterances in it
        for row in np.flatnonzero(np.diff(edges)).tolist():
            part = slice(edges[row], edges[row + 1])
            total = moments[row]
            total += posteriors[part].T @ powers[part]

    # The moments are about the centre, and the statistics about each component's mean.
    linear = moments[..., :dimension]
    quadratic = moments[..., dimension:-1]
    counts = moments[..., -1].copy()
    shifts = means - centre
    sums = linear - counts[..., None] * shifts
    squares = quadratic - shifts * (linear + sums) if second_order else None
    return Statistics(counts, sums, squares, seconds), float(log_likelihood)
