"""Train a universal background model by mixture splitting."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.models.options import UbmSettings
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class UbmOptions(UbmSettings, Training):
    """Options of `train-ubm`."""


@command(
    usage="FEATS.h5 UBM.h5",
    writes="ubm",
    example="exp/train.feats.h5 exp/ubm.h5 --components 256",
)
def train_ubm(feats: PathLike, ubm: PathLike, options: UbmOptions = UbmOptions()) -> None:
    """Trains a diagonal Gaussian mixture by splitting."""
    from svtool.archives.models import model_fingerprint, save_model
    from svtool.compute.em import run_em
    from svtool.models.gmm import Gmm
    from svtool.pipeline.frame_models import LEAST_GROWTH_SAMPLE, FrameSample, _ubm_schedule
    from svtool.pipeline.subsets import open_subset
    from svtool.pipeline.workspace import workspace

    archive = open_subset(feats, options.subset, "features")
    with workspace(ubm, options, [archive]) as space:
        sample = FrameSample.draw(archive, options.components, options, options.seed, space)

        def start() -> Gmm:
            return Gmm.of_frames(sample.blocks(LEAST_GROWTH_SAMPLE)[0]().frames)

        model = run_em("UBM", start, _ubm_schedule(sample, options), space.runner, space)
        save_model(
            ubm,
            model,
            archive.header.derive("ubm", options.record(), aligner=model_fingerprint(model)),
        )
