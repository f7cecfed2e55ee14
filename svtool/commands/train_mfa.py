"""Train a mixture of factor analysers."""

from dataclasses import dataclass

from svtool.commands.declaration import command
from svtool.models.options import MfaSettings
from svtool.options import input_file
from svtool.paths import PathLike
from svtool.pipeline.options import Training


@dataclass(frozen=True, kw_only=True)
class MfaOptions(MfaSettings, Training):
    """Options of `train-mfa`."""

    init: PathLike | None = input_file("Go on from this MFA, in place of --start.", "MFA.h5")


@command(
    usage="UBM.h5 FEATS.h5 MFA.h5",
    writes="mfa",
    makes="mfa",
    example="exp/ubm.h5 exp/train.feats.h5 exp/mfa.h5 --rank 20",
)
def train_mfa(
    ubm: PathLike, feats: PathLike, mfa: PathLike, options: MfaOptions = MfaOptions()
) -> None:
    """Trains a mixture of factor analysers, which starts from the UBM and then aligns for itself.

    Args:
        ubm: The model file of the UBM that the mixture starts from.
        feats: The features archive to train on.
        mfa: The model file to write.
        options: Each component's rank, and how and where the model is trained.
    """
    from svtool.pipeline.mfa_training import write_mfa

    write_mfa(ubm, feats, mfa, settings=options, run=options, init=options.init)
