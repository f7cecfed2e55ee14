"""Baum-Welch statistics a block at a time, from an archive of features or of statistics."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from svtool.archives.header import require_same_lineage
from svtool.archives.models import ModelFile
from svtool.archives.reader import Archive, open_archive
from svtool.archives.statistics import read_statistics
from svtool.archives.utterances import Utterances
from svtool.archives.writer import bytes_per_row
from svtool.arrays import Floats
from svtool.compute.devices import to_device
from svtool.compute.options import CPU
from svtool.compute.progress import progress
from svtool.compute.threads import read_ahead
from svtool.errors import SvtoolError
from svtool.models.alignment import Aligner, collect_statistics
from svtool.models.options import Pruning
from svtool.models.statistics import Statistics
from svtool.paths import PathLike
from svtool.pipeline.subsets import narrowed

BLOCK_BYTES = 1 << 26  # larger blocks of statistics are no faster
BLOCKS_IN_MEMORY = 4  # reading, computing and writing overlap, so several blocks share the budget
LEAST_BLOCK_UTTERANCES = 64  # a block may outgrow BLOCK_BYTES to give the caller so many
PART_BYTES = 1 << 27  # of features, for one task of a cluster

StatisticsBlock = tuple[Utterances, Statistics]
# Each call makes a new pass over the same blocks.
BlockProducer = Callable[[], Iterable[StatisticsBlock]]


class AligningModel(Protocol):
    """A model that aligns frames, or that holds the UBM that aligns them for it."""

    @property
    def aligner(self) -> Aligner:
        """The mixture that gives each frame's posteriors."""


@dataclass(frozen=True)
class StatisticsReader:
    """The statistics of an archive's utterances: read if it holds them, else from its frames.

    Attributes:
        archive: Of features, or of statistics under `aligner`.
        aligner: The mixture that aligns the frames. The statistics are on its device.
        prune: Posteriors below this fraction of a frame's largest are dropped.
        second_order: Also give the sums of squares.
    """

    archive: Archive
    aligner: Aligner
    prune: float
    second_order: bool = False

    @classmethod
    def open(
        cls,
        model: ModelFile[AligningModel],
        source: PathLike | Archive,
        subset: PathLike | None,
        prune: float,
        device: str = CPU,
    ) -> "StatisticsReader":
        """Of an archive's file or of some of its utterances. Refuses one that does not fit the model."""
        whole = source if isinstance(source, Archive) else open_archive(source, "features", "stats")
        archive, path = narrowed(whole, subset), whole.path
        require_same_lineage(model.header, model.path, archive.header, path)
        stored_prune = archive.header.options.get("prune", prune)
        if archive.header.kind == "stats" and prune not in (stored_prune, Pruning().prune):
            raise SvtoolError(
                f"--prune has no effect here: {path} was aligned with --prune {stored_prune:g}. Leave it out."
            )
        aligner = model.model.aligner
        frame_shape = archive.shapes.get("frames") or archive.shapes["sums"]
        if frame_shape != aligner.means.shape[1:]:
            raise SvtoolError(
                f"{path} has features of {frame_shape[0]} dimensions, unlike {model.path}."
            )
        return cls(archive, to_device(aligner, device), prune)

    @property
    def dense_bytes(self) -> int:
        """The size of one utterance's statistics in memory."""
        sums_bytes = bytes_per_row(self.aligner.means.shape)
        return 2 * sums_bytes if self.second_order else sums_bytes

    def read(self, block: Archive) -> Statistics:
        """The statistics of a selection from the archive."""
        return self._statistics(block, self._load(block))

    def blocks(
        self, budget: float, working_bytes: float = 0, label: str = ""
    ) -> Iterator[StatisticsBlock]:
        """All utterances in order. The next block is loaded while this one is in use.

        Args:
            budget: Bytes of memory for the blocks.
            working_bytes: What the caller needs for each utterance of a block.
            label: Of the progress bar; with none, no bar is drawn.
        """
        useful_bytes = max(BLOCK_BYTES, LEAST_BLOCK_UTTERANCES * working_bytes)
        block_bytes = min(budget / BLOCKS_IN_MEMORY, useful_bytes)
        blocks = self.archive.blocks(block_bytes, self.dense_bytes + working_bytes)
        loaded_blocks: Iterable[tuple[Archive, Statistics | list[Floats]]]
        loaded_blocks = read_ahead(lambda block: (block, self._load(block)), blocks)
        if label:
            loaded_blocks = progress(loaded_blocks, label, len(blocks))
        for block, loaded in loaded_blocks:
            yield block.utterances, self._statistics(block, loaded)

    def parts(self) -> list["StatisticsReader"]:
        """Readers of consecutive parts of the archive, each fit for one task of a cluster."""
        return [replace(self, archive=part) for part in self.archive.blocks(PART_BYTES)]

    def _load(self, block: Archive) -> Statistics | list[Floats]:
        """What the archive stores: the statistics, or each utterance's frames."""
        if block.header.kind == "stats":
            return read_statistics(block, self.second_order)
        return block.frames()

    def _statistics(self, block: Archive, loaded: Statistics | list[Floats]) -> Statistics:
        if isinstance(loaded, Statistics):
            stats = loaded
        else:
            seconds = block.utterances.durations
            stats = collect_statistics(self.aligner, loaded, seconds, self.prune, self.second_order)
        if not np.isfinite(stats.counts).all() or not stats.counts.any(axis=1).all():
            raise SvtoolError(f"{block.path} has values that are not finite. Make it again.")
        return stats


def pool_speakers(blocks: BlockProducer) -> Iterator[StatisticsBlock]:
    """Blocks with one row for each speaker, named after the speaker.

    Args:
        blocks: Gives utterances in order of speaker. A speaker may span several blocks.
    """
    # Each block's last speaker is held back, because the next block may go on with that speaker.
    held_back: StatisticsBlock | None = None
    for utterances, utterance_stats in blocks():
        speakers, stats = _pool_within_block(utterances, utterance_stats)
        if held_back:
            held_speaker, held_stats = held_back
            if held_speaker.ids[0] == speakers.ids[0]:
                _add_to_first_row(stats, held_stats)
            else:
                yield held_back
        if len(speakers) > 1:
            yield speakers[:-1], stats[:-1]
        held_back = speakers[-1:], stats[-1:]
    if held_back:
        yield held_back


def _pool_within_block(utterances: Utterances, stats: Statistics) -> StatisticsBlock:
    """A row for each run of one speaker. The table's durations are the statistics' own array."""
    changes_speaker = utterances.speakers[1:] != utterances.speakers[:-1]
    starts = np.flatnonzero(np.concatenate([[True], changes_speaker]))
    pooled = stats.pooled(np.diff(starts, append=len(utterances)))
    # Runs of one utterance keep the archive's own durations, which must not be added to.
    pooled = replace(pooled, seconds=pooled.seconds.copy())
    names = utterances.speakers[starts]
    speakers = Utterances(
        ids=names,
        speakers=names,
        durations=pooled.seconds,
        sources=names,
        source_speakers=utterances.source_speakers[starts],
    )
    return speakers, pooled


def _add_to_first_row(stats: Statistics, row: Statistics) -> None:
    stats.counts[0] += row.counts[0]
    stats.centred_sums[0] += row.centred_sums[0]
    stats.seconds[0] += row.seconds[0]
    if stats.centred_squares is not None:
        stats.centred_squares[0] += row.squares[0]
