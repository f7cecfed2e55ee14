"""Train transforms to stand in front of cosine scoring."""

from dataclasses import dataclass

from svtool.backend.options import TransformSettings
from svtool.commands.declaration import command
from svtool.paths import PathLike
from svtool.pipeline.options import BackendTraining


@dataclass(frozen=True, kw_only=True)
class TransformOptions(TransformSettings, BackendTraining):
    """Options of `train-cosine`."""


@command(
    usage="VECTORS.h5 COSINE.h5",
    writes="cosine",
    makes="cosine",
    example="exp/train.ivector.h5 exp/cosine.h5 --lda-dim 60",
)
def train_cosine(
    vectors: PathLike, cosine: PathLike, options: TransformOptions = TransformOptions()
) -> None:
    """Trains a chain of transforms, and saves it as a back end that scores by cosine.

    Args:
        vectors: An archive of vectors. NAP, LDA and WCCN need their speaker labels.
        cosine: The model file to write.
        options: The transforms.
    """
    from svtool.backend.cosine import Cosine
    from svtool.pipeline.backend_training import TrainingSet

    training_set = TrainingSet.open(vectors, options, with_speakers=False)
    training_set.save(cosine, Cosine(training_set.chain))
