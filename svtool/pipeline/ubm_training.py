"""Training a universal background model (UBM), from a features archive to a model file."""

import math
from typing import NamedTuple

from svtool.archives.models import model_fingerprint, save_model
from svtool.compute.em import Iteration, run_em
from svtool.models.gmm import Gmm
from svtool.models.options import UbmSettings
from svtool.paths import PathLike
from svtool.pipeline.frame_sample import FrameSample
from svtool.pipeline.options import DeviceTraining
from svtool.pipeline.subsets import open_subset
from svtool.pipeline.workspace import workspace

# While the mixture is still being split, EM sees only this much of the sample.
GROWTH_FRAMES_PER_COMPONENT = 200
LEAST_GROWTH_FRAMES = 20_000


def write_ubm(
    feats: PathLike, output: PathLike, settings: UbmSettings, run: DeviceTraining
) -> None:
    """Trains a diagonal Gaussian mixture by splitting, and saves it.

    Args:
        feats: The features archive to train on.
        output: The model file to write.
        settings: The mixture's size and how it is trained.
        run: The subset, seed, threads, memory, and device or cluster.
    """
    archive = open_subset(feats, run.subset, "features")
    with workspace(output, run, [archive], settings=settings) as work:
        sample = FrameSample.draw(archive, settings.components, settings, run.seed, work)

        def single_gaussian() -> Gmm:
            read_first_block = sample.blocks(LEAST_GROWTH_FRAMES)[0]
            return Gmm.of_frames(read_first_block().frames)

        iterations = _iterations(sample, settings)
        ubm = run_em("UBM", single_gaussian, iterations, work.runner, work, device=work.device)
        recorded_options = run.record() | settings.record()
        header = archive.header.derive("ubm", recorded_options, aligner=model_fingerprint(ubm))
        save_model(output, ubm, header)


class _Step(NamedTuple):
    """The size of the mixture and of the sample in one EM iteration."""

    components: int
    frames: int


def _schedule(settings: UbmSettings, sample_size: int) -> list[_Step]:
    """Doubles the mixture until it is full, on a sample that grows with it."""
    sizes = [settings.components]
    while sizes[0] > 1:
        sizes.insert(0, math.ceil(sizes[0] / 2))

    steps = []
    for size in sizes:
        frames = max(GROWTH_FRAMES_PER_COMPONENT * size, LEAST_GROWTH_FRAMES)
        repeats = 1 if size == 1 else settings.split_iters  # one iteration fits a single Gaussian
        steps += [_Step(size, frames)] * repeats
    return steps + [_Step(settings.components, sample_size)] * settings.iters


def _iterations(sample: FrameSample, settings: UbmSettings) -> list[Iteration]:
    """The schedule as EM iterations. Each M-step splits the mixture to the next step's size."""
    steps = _schedule(settings, sample.size)
    next_sizes = [step.components for step in steps[1:]] + [settings.components]
    return [
        Iteration(
            sample.blocks(step.frames),
            {"variance_floor": settings.variance_floor, "components": next_size},
            f" ({step.components} components, {min(step.frames, sample.size):,} frames)",
        )
        for step, next_size in zip(steps, next_sizes, strict=True)
    ]
