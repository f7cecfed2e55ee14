"""extract-stats, and the statistics that other stages take from features or from its output."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svtool.archives.hdf5 import require_same_lineage
from svtool.archives.models import ModelFile
from svtool.archives.reader import Archive
from svtool.archives.statistics import read_statistics
from svtool.archives.utterances import Utterances
from svtool.compute.progress import progress
from svtool.compute.threads import read_ahead
from svtool.errors import SvtoolError
from svtool.models.alignment import Aligner, collect_statistics
from svtool.models.statistics import Statistics
from svtool.paths import PathLike
from svtool.pipeline.subsets import open_subset

BLOCK_BYTES = 1 << 26  # larger blocks of statistics are no faster
PART_BYTES = 1 << 27  # of features, for one task of a cluster

StatisticsBlock = tuple[Utterances, Statistics]


@dataclass(frozen=True)
class StatisticsReader:
    """The statistics of an archive's utterances: read if it holds them, else from its frames."""

    archive: Archive
    aligner: Aligner
    prune: float
    second_order: bool = False

    @classmethod
    def open(
        cls, model: ModelFile, path: PathLike, subset: PathLike | None, prune: float
    ) -> "StatisticsReader":
        archive = open_subset(path, subset, "features", "stats")
        require_same_lineage(model.header, model.path, archive.header, path)
        shape = archive.shapes.get("frames") or archive.shapes["sums"]
        if shape != model.model.aligner.means.shape[1:]:
            raise SvtoolError(f"{path} has features of {shape[0]} dimensions, unlike {model.path}.")
        return cls(archive, model.model.aligner, prune)

    @property
    def dense_bytes(self) -> int:
        """Of one utterance's statistics in memory."""
        return 4 * self.aligner.means.size * (1 + self.second_order)

    def _load(self, block: Archive) -> tuple[Archive, Any]:
        stored = block.header.kind == "stats"
        return block, read_statistics(block, self.second_order) if stored else block.frames()

    def _statistics(self, block: Archive, loaded: Any) -> Statistics:
        if not isinstance(loaded, Statistics):
            seconds = block.utterances.durations
            loaded = collect_statistics(
                self.aligner, loaded, seconds, self.prune, self.second_order
            )
        if not np.isfinite(loaded.counts).all() or not loaded.counts.any(axis=1).all():
            raise SvtoolError(f"{block.path} has values that are not finite. Make it again.")
        return loaded

    def read(self, block: Archive) -> Statistics:
        return self._statistics(*self._load(block))

    def blocks(
        self, budget: float, working_bytes: float = 0, label: str = ""
    ) -> Iterator[StatisticsBlock]:
        """In order. `working_bytes` is what the caller needs for each utterance of a block."""
        size = min(budget / 4, max(BLOCK_BYTES, 64 * working_bytes))
        blocks = self.archive.blocks(size, self.dense_bytes + working_bytes)
        loaded = read_ahead(self._load, blocks)
        for block, data in progress(loaded, label, len(blocks)) if label else loaded:
            yield block.utterances, self._statistics(block, data)

    def parts(self) -> list["StatisticsReader"]:
        return [replace(self, archive=part) for part in self.archive.blocks(PART_BYTES)]


def pool_speakers(blocks: Callable[[], Iterable[StatisticsBlock]]) -> Iterator[StatisticsBlock]:
    """One row for each speaker, from blocks ordered by speaker. A speaker may span several."""
    waiting = None
    for table, stats in blocks():
        starts = np.flatnonzero(np.concatenate([[True], table.speakers[1:] != table.speakers[:-1]]))
        stats, names = stats.pooled(np.diff(starts, append=len(table))), table.speakers[starts]
        stats = replace(stats, seconds=stats.seconds.copy())
        table = Utterances(names, names, stats.seconds, names, table.source_speakers[starts])
        if waiting and waiting[0].speakers[0] == table.speakers[0]:
            for name in (
                "counts",
                "centred_sums",
                "seconds",
                *["centred_squares"] * (stats.centred_squares is not None),
            ):
                getattr(stats, name)[0] += getattr(waiting[1], name)[0]
        elif waiting:
            yield waiting
        if len(table) > 1:
            yield table[:-1], stats[:-1]
        waiting = table[-1:], stats[-1:]
    if waiting:
        yield waiting
