"""Time derivatives, and the normalisations that take a channel's mark off the features."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from svtool.arrays import Flags, Floats, slices
from svtool.compute.kernels import kernel

VARIANCE_FLOOR = 1e-10
FRAMES_PER_PASS = 128
FRAMES_PER_MOVE = 4096


def delta_filters(order: int, window: int) -> Floats:
    """Kaldi's filters for each order from 0, padded to one length: (order + 1, taps)."""
    slope = np.arange(-window, window + 1.0)
    filters = [np.ones(1)]
    for _ in range(order):
        filters.append(np.convolve(filters[-1], slope / (slope @ slope)))
    padded = [np.pad(taps, (order - k) * window) for k, taps in enumerate(filters)]
    return np.array(padded, np.float32)


@kernel
def _fill_deltas(features: Floats, filters: Floats, padded: Floats, filtered: Floats) -> None:
    """Lays some frames' static features end to end in `padded`, so that the inner loop is long."""
    count = len(features)
    orders, taps = filters.shape
    width = features.shape[1] // orders
    for start in range(0, count, FRAMES_PER_PASS):
        size = FRAMES_PER_PASS if start + FRAMES_PER_PASS < count else count - start
        for row in range(size + taps - 1):
            t = start + row - taps // 2
            if t < 0:
                t = 0
            elif t >= count:
                t = count - 1
            source = features[t]
            target = padded[row * width :]
            for d in range(width):
                target[d] = source[d]
        for order in range(1, orders):
            for i in range(size * width):
                filtered[i] = 0
            for k in range(taps):
                tap = filters[order, k]
                shifted = padded[k * width :]
                if tap != 0:
                    for i in range(size * width):
                        filtered[i] += tap * shifted[i]
            for row in range(size):
                source = filtered[row * width :]
                target = features[start + row, order * width :]
                for d in range(width):
                    target[d] = source[d]


def fill_deltas(features: Floats, filters: Floats) -> None:
    """Appends time derivatives in place, as Kaldi's add-deltas. The first and last frames repeat.

    Args:
        features: (frames, orders × static features), of which the first columns are filled.
        filters: From `delta_filters`.
    """
    size = (FRAMES_PER_PASS + filters.shape[1]) * features.shape[1] // len(filters)
    _fill_deltas(features, filters, np.empty(size, np.float32), np.empty(size, np.float32))


def keep_voiced(features: Floats, voiced: Flags) -> None:
    """Moves the voiced frames to the front."""
    kept = voiced.nonzero()[0]
    for rows in slices(len(kept), FRAMES_PER_MOVE):
        features[rows] = features.take(kept[rows], axis=0)


@kernel
def _slide(
    features: Floats, voiced: Flags, window: int, scale: bool, sums: Floats, out: Floats
) -> None:
    """Keeps running sums of the frames that have entered the window and not yet left it."""
    count, width = features.shape
    total, squares = sums[0], sums[1]
    share = 1.0 / window
    entered = left = kept = 0
    for t in range(count):
        start = t - window // 2
        if start < 0:
            start = 0
        elif start > count - window:
            start = count - window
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
    """Takes from each voiced frame the mean of a centred window, as Kaldi's apply-cmvn-sliding.

    Args:
        features: All frames, voiced or not: (frames, dimension).
        voiced: The frames to write: (frames,).
        window: Frames in the window.
        scale: Whether to divide by the window's deviation too.
        out: Gets the voiced frames. It may overlap `features`, if it starts a window before them.
    """
    running_sums = np.zeros((2, features.shape[1]))
    _slide(features, voiced, min(window, len(features)), scale, running_sums, out)


def remove_gain(features: Floats, gain_columns: list[slice]) -> None:
    """Gives each run of columns that a gain would shift together a mean of 0. In place."""
    for columns in gain_columns:
        features[:, columns] -= np.float32(features[:, columns].mean(dtype=np.float64))


def normalise_utterance(features: Floats, scale: bool) -> None:
    """Gives each dimension a mean of 0 and, with `scale`, a variance of 1. In place."""
    features -= (features.sum(axis=0, dtype=np.float64) / len(features)).astype(np.float32)
    if scale:
        squares = np.einsum("td,td->d", features, features, dtype=np.float64)
        features /= np.sqrt(squares / len(features) + VARIANCE_FLOOR).astype(np.float32)


@kernel
def _warp(features: Floats, window: int, quantiles: Floats, track: Floats) -> None:
    count = len(features)
    for d in range(features.shape[1]):
        for t in range(count):
            track[t] = features[t, d]
        for t in range(count):
            start = t - window // 2
            if start < 0:
                start = 0
            elif start > count - window:
                start = count - window
            value = track[t]
            neighbours = track[start : start + window]
            below = np.float32(0)
            for i in range(window):
                below += np.float32(1) if neighbours[i] < value else np.float32(0)
            features[t, d] = quantiles[int(below)]


@lru_cache(maxsize=512)
def _normal_quantiles(count: int) -> Floats:
    return np.array(
        [NormalDist().inv_cdf((rank + 0.5) / count) for rank in range(count)], np.float32
    )


def warp(features: Floats, window: int) -> None:
    """Feature warping (Pelecanos and Sridharan, 2001), in place.

    Each value becomes the normal quantile of its rank in a centred window of so many frames.
    """
    window = min(window, len(features))
    _warp(features, window, _normal_quantiles(window), np.empty(len(features), np.float32))
