"""Average linkage, and splitting a set that is too large for it into neighbourhoods."""

import numpy as np

from svtool.arrays import Floats, Ints, groups_of, slices
from svtool.compute.threads import thread_map

STRIPS = 32  # of the set, in each of which a row's nearest is found
NEIGHBOURS = 8  # the best of those
ROWS_PER_BLOCK = 512


def average_linkage(scores: Floats, thresholds: Floats) -> Ints:
    """Joins the two clusters of highest mean score, up to the last join that reaches its threshold.

    Args:
        scores: Of every pair, of which those above the diagonal count: (items, items).
        thresholds: Of each join in turn: (items - 1,).

    Returns:
        Each item's cluster, numbered from 0.
    """
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    pairs = squareform(scores, checks=False)
    top = pairs.max()  # SciPy takes distances, which are not negative
    joins = linkage(top - pairs, "average")
    distances = joins[:, 2]
    made = distances[top - distances >= thresholds]
    return fcluster(joins, made[-1], "distance") - 1 if len(made) else np.arange(len(scores))


def _near_pairs(directions: Floats) -> tuple[Ints, Ints]:
    """Each row with some of its nearest others, the nearest pairs first."""
    count = len(directions)
    strips = min(STRIPS, count)

    def nearest_to(rows: slice) -> tuple[Ints, Floats]:
        own = np.arange(rows.start, rows.stop)
        others = np.empty((len(own), strips), int)
        nearness = np.empty((len(own), strips), np.float32)
        # A strip takes every so-manieth row, because one speaker's rows often lie together.
        for strip in range(strips):
            products = directions[rows] @ directions[strip::strips].T
            in_strip = np.flatnonzero(own % strips == strip)
            products[in_strip, own[in_strip] // strips] = -np.inf
            best = products.argmax(axis=1)
            others[:, strip] = strip + strips * best
            nearness[:, strip] = products[np.arange(len(own)), best]
        kept = np.argsort(-nearness, axis=1)[:, :NEIGHBOURS]
        return np.take_along_axis(others, kept, 1), np.take_along_axis(nearness, kept, 1)

    blocks = list(thread_map(nearest_to, slices(count, ROWS_PER_BLOCK)))
    others = np.vstack([block for block, _ in blocks])
    order = np.argsort(-np.vstack([block for _, block in blocks]), axis=None)
    return order // others.shape[1], others.ravel()[order]


def neighbourhoods(directions: Floats, weights: Ints, most: int) -> list[Ints]:
    """Splits some rows into sets of a total weight of at most `most`, keeping near ones together.

    This is Kruskal's algorithm, but for the joins that would make a set too heavy.

    Args:
        directions: Unit vectors: (rows, dimension).
        weights: (rows,).
    """
    if weights.sum() <= most:
        return [np.arange(len(weights))]
    parents, totals = list(range(len(weights))), weights.tolist()

    def root_of(row: int) -> int:
        while parents[row] != row:
            parents[row] = parents[parents[row]]
            row = parents[row]
        return row

    firsts, seconds = _near_pairs(directions)
    for row, other in zip(firsts.tolist(), seconds.tolist(), strict=True):
        first, second = root_of(row), root_of(other)
        if first != second and totals[first] + totals[second] <= most:
            parents[second] = first
            totals[first] += totals[second]
    return groups_of(np.array([root_of(row) for row in range(len(weights))]))
