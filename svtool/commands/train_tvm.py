"""Train a total variability model, the i-vector extractor."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.models.options import TvmSettings
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class TvmOptions(TvmSettings, Training):
    """Options of `train-tvm`."""

    init: PathLike | None = input_file("Go on from this TVM, in place of --start.", "TVM.h5")


@command(
    usage="UBM.h5 FEATS.h5 TVM.h5",
    writes="tvm",
    makes="tvm",
    example="exp/ubm.h5 exp/train.stats.h5 exp/tvm.h5 --rank 200",
)
def train_tvm(
    ubm: PathLike, feats: PathLike, tvm: PathLike, options: TvmOptions = TvmOptions()
) -> None:
    """Trains an i-vector extractor on features or their statistics.

    Args:
        ubm: The model file of the UBM that aligns the frames.
        feats: An archive of features, or of their statistics under that UBM.
        tvm: The model file to write.
        options: The rank, and how and where the model is trained.
    """
    from svtool.pipeline.tvm_training import write_tvm

    write_tvm(ubm, feats, tvm, settings=options, run=options, init=options.init)
