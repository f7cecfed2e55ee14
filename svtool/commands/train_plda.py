"""Train PLDA, with the transforms in front of it."""

from dataclasses import dataclass

from svtool.backend.options import PldaSettings
from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.pipeline.options import BackendTraining


@dataclass(frozen=True, kw_only=True)
class PldaOptions(PldaSettings, BackendTraining):
    """Options of `train-plda`."""


@command(
    usage="VECTORS.h5 PLDA.h5",
    writes="plda",
    example="exp/train.ivector.h5 exp/plda.h5",
)
def train_plda(vectors: PathLike, plda: PathLike, options: PldaOptions = PldaOptions()) -> None:
    """Trains PLDA and the transforms in front of it, and saves them as one model."""
    from svtool.backend import plda_training
    from svtool.pipeline.backends import TrainingSet

    given = TrainingSet.open(vectors, options, with_speakers=True)
    given.save(plda, plda_training.fit_plda(given.chain, given.data, options))
