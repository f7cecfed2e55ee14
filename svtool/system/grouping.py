"""Grouping recordings by speaker: average linkage on a system's log-likelihood ratios."""

from collections.abc import Callable, Sequence

import numpy as np

from svtool.arrays import Floats, Ints, groups_of, offsets_of, slices
from svtool.backend.clustering import average_linkage, neighbourhoods
from svtool.backend.transforms import unit_length
from svtool.compute.progress import progress
from svtool.compute.threads import thread_map
from svtool.system.embeddings import Embeddings
from svtool.system.model import System

EXACT_UP_TO = 4000  # recordings; more are first split into neighbourhoods ...
NEIGHBOURHOOD = 1000  # ... of at most so many
REPRESENTATIVES = 4  # of a cluster, in the rounds that mend what those splits parted
MOST_ROUNDS = 4
MODELS_PER_BLOCK = 256
# A mean ratio understates the evidence of two whole clusters. On held-out speakers, it was best to
# ask for a ratio of 1 among so many.
EVEN_SPEAKERS = 20

# The least mean log-likelihood ratio at which two clusters are joined, given how many there are.
Threshold = Callable[[Floats], Floats]


def calibrated_threshold(clusters: Floats) -> Floats:
    """A `Threshold`. The prior odds that two clusters are one speaker fall with their number."""
    return np.log(np.maximum(clusters / EVEN_SPEAKERS, 1))


def _ratios(system: System, embeddings: Embeddings) -> Floats:
    """Of every pair, unbounded: the bounds would make many of them equal."""
    tests = system.test(embeddings)

    def strip(rows: slice) -> Floats:
        models = system.enrol(embeddings[rows], np.ones(rows.stop - rows.start, int))
        return system.all_ratios(models, tests)[1]

    return np.vstack(list(thread_map(strip, slices(len(embeddings), MODELS_PER_BLOCK))))


def _representatives(rows: Ints) -> Ints:
    count = min(len(rows), REPRESENTATIVES)
    return rows[np.arange(count) * len(rows) // count]


def _joined(
    system: System,
    embeddings: Embeddings,
    clusters: Sequence[Ints],
    threshold: Threshold,
    total: int,
) -> list[Ints]:
    """Some of `total` clusters, after average linkage on the mean ratios of their representatives."""
    if len(clusters) == 1:
        return list(clusters)
    chosen = [_representatives(rows) for rows in clusters]
    sizes = np.array([len(rows) for rows in chosen])
    starts = offsets_of(sizes)[:-1]
    ratios = _ratios(system, embeddings[np.concatenate(chosen)])
    sums = np.add.reduceat(np.add.reduceat(ratios, starts, axis=0), starts, axis=1)
    # The other neighbourhoods are taken to shrink as this one does.
    left_after_each_join = np.arange(len(clusters) - 1, 0, -1) * total / len(clusters)
    labels = average_linkage(sums / np.outer(sizes, sizes), threshold(left_after_each_join))
    return [np.concatenate([clusters[index] for index in group]) for group in groups_of(labels)]


def _joined_in_neighbourhoods(
    system: System, embeddings: Embeddings, clusters: list[Ints], threshold: Threshold
) -> list[Ints]:
    band = system.band_of(bool(system.is_narrow(embeddings).any()))
    directions = system.directions(band, embeddings)
    centres = directions
    for _ in range(MOST_ROUNDS):
        weights = np.minimum([len(rows) for rows in clusters], REPRESENTATIVES)
        joined = []
        for near in progress(neighbourhoods(centres, weights, NEIGHBOURHOOD), "clustering"):
            chosen = [clusters[index] for index in near]
            joined += _joined(system, embeddings, chosen, threshold, len(clusters))
        if len(joined) == len(clusters):
            break
        clusters = joined
        centres = unit_length(np.array([directions[rows].sum(axis=0) for rows in clusters]))
    return clusters


def group_by_speaker(system: System, embeddings: Embeddings, threshold: Threshold) -> Ints:
    """Each recording's cluster, numbered from 0 in the order of their first recordings.

    Args:
        embeddings: Of recordings that hold speech.
    """
    singles = list(np.arange(len(embeddings))[:, None])
    if len(singles) <= EXACT_UP_TO:
        clusters = _joined(system, embeddings, singles, threshold, len(singles))
    else:
        clusters = _joined_in_neighbourhoods(system, embeddings, singles, threshold)
    labels = np.empty(len(embeddings), int)
    for number, rows in enumerate(sorted(clusters, key=np.min)):
        labels[rows] = number
    return labels
