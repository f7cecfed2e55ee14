"""A random sample of an archive's frames, kept in the workspace, on which a UBM or MFA trains."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.archives.reader import Archive
from svtool.arrays import keyed_random, weighted_slices
from svtool.compute.runner import Block
from svtool.compute.sums import Sums
from svtool.errors import SvtoolError
from svtool.models.alignment import FrameBlock
from svtool.models.options import FrameSampling
from svtool.output import INTERNAL
from svtool.pipeline.workspace import Workspace

PIECE_BYTES = 1 << 25  # fixed, so that the sample does not depend on --memory
READ_BYTES = 1 << 24
LEAST_SAMPLE_FRAMES = 100_000


@dataclass(frozen=True)
class FrameSample:
    """Randomly drawn frames, in scratch files.

    Attributes:
        pieces: A file for each run of utterances. Its frames are shuffled, so that any first rows
            are a fair sample too.
        size: The number of frames in all pieces.
        prune: The threshold for posteriors, which each block takes to the E-step.
    """

    pieces: list[Path]
    size: int
    prune: float

    @classmethod
    def draw(
        cls, archive: Archive, components: int, settings: FrameSampling, seed: int, work: Workspace
    ) -> "FrameSample":
        """Draws enough frames of a features archive for a mixture of so many components."""
        total_frames = int(archive.lengths.sum())
        if total_frames < components:
            raise SvtoolError(
                f"{archive.path} has {total_frames} frames, too few for {components} components. "
                "Each needs at least one, and a hundred or more to be useful."
            )
        share = 1.0
        if settings.frames_per_component:
            wanted_frames = max(settings.frames_per_component * components, LEAST_SAMPLE_FRAMES)
            share = min(1.0, wanted_frames / total_frames)

        sampled_bytes = archive.lengths * share * archive.row_bytes  # of each utterance
        pieces = []
        tasks = []
        for index, rows in enumerate(weighted_slices(sampled_bytes, PIECE_BYTES)):
            path = work.scratch("frames", index)
            rng = keyed_random(seed, archive.utterances.ids[rows.start])
            pieces.append(path)
            tasks.append(partial(_write_piece, archive[rows], share, rng, path))
        totals = work.runner.run(tasks, "sampling frames")
        return cls(pieces, int(totals["frames"]), settings.prune)

    def blocks(self, frames: float = np.inf) -> list[Block]:
        """Blocks for EM with about so many frames in all, from every part of the corpus alike."""
        share = min(1.0, frames / self.size)
        return [partial(_read_piece, path, share, self.prune) for path in self.pieces]


def _write_piece(archive: Archive, share: float, rng: np.random.Generator, path: Path) -> Sums:
    """Draws a share of the archive's frames and stores them shuffled. Returns their number."""
    total_frames = int(archive.lengths.sum())
    count = max(1, round(share * total_frames))
    drawn = np.sort(rng.choice(total_frames, count, replace=False, shuffle=False))
    destinations = rng.permutation(count)

    sample = np.empty((count, *archive.shapes["frames"]), np.float32)
    block_start = 0
    for block in archive.blocks(READ_BYTES):
        (frames,) = block.read("frames")
        block_end = block_start + len(frames)
        first, end = np.searchsorted(drawn, [block_start, block_end])
        sample[destinations[first:end]] = frames.take(drawn[first:end] - block_start, axis=0)
        block_start = block_end

    if not np.isfinite(sample).all():
        raise SvtoolError(f"{archive.path} has features that are not finite. Make it again.")
    with hdf5.writing(path, INTERNAL, durable=False) as writer:
        writer.file["frames"] = sample
    return Sums(frames=np.array(float(count)))


def _read_piece(path: Path, share: float, prune: float) -> FrameBlock:
    """The first `share` of a piece's frames."""
    with hdf5.reading(path, checked=True) as file:
        frames = file["frames"]
        count = int(np.ceil(share * len(frames)))
        return FrameBlock(frames[:count], prune)
