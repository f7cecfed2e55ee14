"""train-jfa and train-relevance."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from svtool.archives.models import ModelFile
from svtool.archives.reader import Archive
from svtool.archives.scores import is_hdf5_name
from svtool.compute.em import Iteration, run_em
from svtool.errors import SvtoolError
from svtool.models.diagonal import Diagonal
from svtool.models.subspace import Subspace, working_bytes
from svtool.paths import PathLike
from svtool.pipeline.spilling import (
    em_blocks,
)
from svtool.pipeline.statistics import StatisticsBlock, StatisticsReader, pool_speakers
from svtool.pipeline.workspace import Workspace

RESIDUAL_START_RELEVANCE = 16


def _train_diagonal(
    name: str, start: Diagonal, archive: Archive, iters: int, space: Workspace
) -> Diagonal:
    blocks = em_blocks(archive, space, working_bytes(start.loadings.shape, 0))
    return run_em(name, lambda: start, [Iteration(blocks)] * iters, space.runner, space)


def _residuals(
    source: StatisticsReader, voices: Subspace, channels: Subspace | None, budget: float
) -> Iterator[StatisticsBlock]:
    """Each utterance's statistics without its speaker's voice and, if given, its own channel."""
    size = working_bytes(voices.variances.shape, max(voices.rank, channels.rank if channels else 0))
    blocks = partial(source.blocks, budget, size)
    factors: dict[str, np.ndarray] = {}
    for table, pooled in pool_speakers(blocks):
        factors.update(zip(table.speakers, voices.factors(pooled), strict=True))
    for table, stats in blocks():
        speakers, own = np.unique(table.speakers, return_inverse=True)
        stats = stats.without(voices.shifts(np.array([factors[name] for name in speakers]))[own])
        yield table, stats.without(channels.shifts(channels.factors(stats))) if channels else stats


def _repeated_speakers(source: StatisticsReader) -> StatisticsReader:
    """A speaker who is heard once shows nothing of how channels differ."""
    labels = source.archive.speaker_labels()[1]
    if not len(rows := np.flatnonzero(np.bincount(labels)[labels] > 1)):
        raise SvtoolError(
            f"JFA's channels need speakers with two or more utterances, and {source.archive.path} has none."
        )
    return replace(source, archive=source.archive[rows])


def _other_source(
    given: ModelFile, feats: PathLike, other: PathLike, prune: float
) -> StatisticsReader:
    """An archive of its own, or a list of utterances of the main one."""
    if is_hdf5_name(other) or Path(other).is_dir():
        return StatisticsReader.open(given, other, None, prune)
    return StatisticsReader.open(given, feats, other, prune)
