"""train-ubm and train-mfa: the models that are trained on a sample of frames."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from svtool.archives import hdf5
from svtool.archives.reader import Archive
from svtool.arrays import Ints, keyed_random, weighted_slices
from svtool.compute.em import Iteration
from svtool.compute.runner import Block
from svtool.compute.sums import Sums
from svtool.errors import SvtoolError
from svtool.models.alignment import FrameBlock
from svtool.models.options import FrameSampling, UbmSettings
from svtool.pipeline.workspace import Workspace

PIECE_BYTES = 1 << 25  # fixed, so that the sample does not depend on --memory
READ_BYTES = 1 << 24
LEAST_SAMPLE = 100_000
GROWTH_FRAMES_PER_COMPONENT = 200
LEAST_GROWTH_SAMPLE = 20_000


def _write_piece(archive: Archive, share: float, rng: np.random.Generator, path: Path) -> Sums:
    """Draws a share of the frames and stores them shuffled, so any first rows are a fair sample."""
    total = int(archive.lengths.sum())
    chosen = np.sort(rng.choice(total, max(1, round(share * total)), replace=False, shuffle=False))
    places = rng.permutation(len(chosen))
    sample, start = np.empty((len(chosen), *archive.shapes["frames"]), np.float32), 0
    for block in archive.blocks(READ_BYTES):
        (frames,) = block.read("frames")
        own = slice(*np.searchsorted(chosen, [start, start + len(frames)]))
        sample[places[own]] = frames.take(chosen[own] - start, axis=0)
        start += len(frames)
    if not np.isfinite(sample).all():
        raise SvtoolError(f"{archive.path} has features that are not finite. Make it again.")
    with hdf5.writing(path, durable=False) as writer:
        writer.file["frames"] = sample
    return Sums(frames=np.array(float(len(sample))))


def _read_piece(path: Path, share: float, prune: float) -> FrameBlock:
    with hdf5.reading(path, checked=True) as file:
        return FrameBlock(file["frames"][: int(np.ceil(share * len(file["frames"])))], prune)


@dataclass(frozen=True)
class FrameSample:
    pieces: list[Path]
    size: int
    prune: float

    @classmethod
    def draw(
        cls, archive: Archive, components: int, options: FrameSampling, seed: int, space: Workspace
    ) -> "FrameSample":
        lengths: Ints = archive.lengths
        if (total := int(lengths.sum())) < components:
            raise SvtoolError(
                f"{archive.path} has {total} frames, too few for {components} components. Each "
                "needs at least one, and a hundred or more to be useful."
            )
        wanted = max(options.frames_per_component * components, LEAST_SAMPLE)
        share = min(1.0, wanted / total) if options.frames_per_component else 1.0
        parts = weighted_slices(lengths * share * archive.row_bytes, PIECE_BYTES)
        pieces = [space.scratch("frames", index) for index in range(len(parts))]
        tasks = [
            partial(
                _write_piece,
                archive[rows],
                share,
                keyed_random(seed, archive.utterances.ids[rows.start]),
                path,
            )
            for rows, path in zip(parts, pieces, strict=True)
        ]
        return cls(pieces, int(space.runner.run(tasks, "sampling frames")["frames"]), options.prune)

    def blocks(self, frames: float = np.inf) -> list[Block]:
        """About so many frames of the sample, from all parts of the corpus alike."""
        return [
            partial(_read_piece, path, min(1.0, frames / self.size), self.prune)
            for path in self.pieces
        ]


def _ubm_schedule(sample: FrameSample, options: UbmSettings) -> list[Iteration]:
    """Doubles the mixture until it is full, on a sample that grows with it."""
    sizes = [options.components]
    while sizes[0] > 1:
        sizes.insert(0, -(-sizes[0] // 2))
    steps = [(size, max(GROWTH_FRAMES_PER_COMPONENT * size, LEAST_GROWTH_SAMPLE)) for size in sizes]
    plan = steps[:1] + [step for step in steps[1:] for _ in range(options.split_iters)]
    plan += [(options.components, sample.size)] * options.iters
    following = [size for size, _ in plan[1:]] + [options.components]
    return [
        Iteration(
            sample.blocks(frames),
            {"variance_floor": options.variance_floor, "components": grown},
            f" ({size} components, {min(frames, sample.size):,} frames)",
        )
        for (size, frames), grown in zip(plan, following, strict=True)
    ]
