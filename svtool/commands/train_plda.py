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
    makes="plda",
    example="exp/train.ivector.h5 exp/plda.h5",
)
def train_plda(vectors: PathLike, plda: PathLike, options: PldaOptions = PldaOptions()) -> None:
    """Trains PLDA and the transforms in front of it, and saves them as one model.

    Args:
        vectors: An archive of vectors with speaker labels.
        plda: The model file to write.
        options: The transforms, and the form of the PLDA.
    """
    from svtool.backend.plda_training import fit_plda
    from svtool.pipeline.backend_training import TrainingSet

    training_set = TrainingSet.open(vectors, options, with_speakers=True)
    model = fit_plda(training_set.chain, training_set.data, options)
    training_set.save(plda, model)
