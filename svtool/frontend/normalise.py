"""Time derivatives, and the normalisations that take a channel's mark off the features."""

import numpy as np

from svtool.arrays import Flags, Floats, slices
from svtool.compute.kernels import kernel

VARIANCE_FLOOR = 1e-10
FRAMES_PER_PASS = 2048


def delta_filters(order: int, window: int) -> Floats:
    """Kaldi's filters for each order from 0, padded to one length: (order + 1, taps)."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    padded = [np.pad(taps, (order - k) * window) for k, taps in enumerate(filters)]
    return np.array(padded, np.float32)


@kernel
def _add_filtered(padded: Floats, step: int, taps: Floats, out: Floats) -> None:
    """Filters along time with frames laid end to end, so that the inner loop is long."""
    for k in range(len(taps)):
        tap, shifted = taps[k], padded[k * step :]
        if tap != 0:
            for i in range(len(out)):
                out[i] += tap * shifted[i]


def fill_deltas(features: Floats, filters: Floats) -> None:
    """Fills the columns after the cepstra with derivatives. The first and last frames repeat."""
    orders, reach = features.reshape(len(features), len(filters), -1), filters.shape[1] // 2
    for rows in slices(len(features), FRAMES_PER_PASS):
        padded = orders[
            np.arange(rows.start - reach, rows.stop + reach).clip(0, len(features) - 1), 0
        ]
        for order in range(1, len(filters)):
            filtered = np.zeros_like(padded[2 * reach :])
            _add_filtered(padded.reshape(-1), padded.shape[1], filters[order], filtered.reshape(-1))
            orders[rows, order] = filtered


def keep_voiced(features: Floats, voiced: Flags) -> None:
    """Moves the voiced frames to the front."""
    kept = np.flatnonzero(voiced)
    for rows in slices(len(kept), FRAMES_PER_PASS):
        features[rows] = features[kept[rows]]


@kernel
def _slide(
    features: Floats, voiced: Flags, window: int, scale: bool, sums: Floats, out: Floats
) -> None:
    count, width = features.shape
    total, squares = sums[0], sums[1]
    share = 1.0 / window
    entered = left = kept = 0
    for t in range(count):
        start = t - window // 2
        start = 0 if start < 0 else count - window if start > count - window else start
        while entered < start + window:
            for d in range(width):
                total[d] += features[entered, d]
                squares[d] += np.float64(features[entered, d]) ** 2
            entered += 1
        while left < start:
            for d in range(width):
                total[d] -= features[left, d]
                squares[d] -= np.float64(features[left, d]) ** 2
            left += 1
        if voiced[t]:
            for d in range(width):
                out[kept, d] = features[t, d] - total[d] * share
            if scale:
                for d in range(width):
                    variance = squares[d] * share - (total[d] * share) ** 2
                    out[kept, d] /= np.sqrt(np.abs(variance) + VARIANCE_FLOOR)
            kept += 1


def normalise_sliding(
    features: Floats, voiced: Flags, window: int, scale: bool, out: Floats
) -> None:
    """The voiced frames less the mean of a centred window of all frames, as in Kaldi.

    `out` may overlap `features`, if it starts at least a window before them.
    """
    _slide(
        features, voiced, min(window, len(features)), scale, np.zeros((2, features.shape[1])), out
    )


def normalise_utterance(features: Floats, scale: bool) -> None:
    """Gives each dimension a mean of 0 and, with `scale`, a variance of 1. In place."""
    features -= features.mean(axis=0, dtype=np.float64).astype(np.float32)
    if scale:
        squares = np.einsum("td,td->d", features, features, dtype=np.float64)
        features /= np.sqrt(squares / len(features) + VARIANCE_FLOOR).astype(np.float32)


@kernel
def _warp(track: Floats, window: int, quantiles: Floats, out: Floats) -> None:
    count = len(track)
    for t in range(count):
        start = t - window // 2
        start = 0 if start < 0 else count - window if start > count - window else start
        value, neighbours = track[t], track[start : start + window]
        below = np.int32(0)
        for i in range(window):
            below = np.int32(below + (neighbours[i] < value))
        out[t] = quantiles[below]


def warp(features: Floats, window: int) -> None:
    """Replaces each value with the normal quantile of its rank in a centred window. In place."""
    from scipy.special import ndtri

    window = min(window, len(features))
    quantiles = ndtri((np.arange(window) + 0.5) / window).astype(np.float32)
    warped = np.empty(len(features), np.float32)
    for track in features.T:
        _warp(np.ascontiguousarray(track), window, quantiles, warped)
        track[:] = warped
