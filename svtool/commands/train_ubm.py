"""Train a universal background model by mixture splitting."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.models.options import UbmSettings
from svtool.paths import PathLike
from svtool.pipeline.options import DeviceTraining


@dataclass(frozen=True, kw_only=True)
class UbmOptions(UbmSettings, DeviceTraining):
    """Options of `train-ubm`."""


@command(
    usage="FEATS.h5 UBM.h5",
    writes="ubm",
    makes="ubm",
    example="exp/train.feats.h5 exp/ubm.h5 --components 256",
)
def train_ubm(feats: PathLike, ubm: PathLike, options: UbmOptions = UbmOptions()) -> None:
    """Trains a diagonal Gaussian mixture by splitting.

    Args:
        feats: The features archive to train on.
        ubm: The model file to write.
        options: The mixture's size, and how and where it is trained.
    """
    from svtool.pipeline.ubm_training import write_ubm

    write_ubm(feats, ubm, settings=options, run=options)
