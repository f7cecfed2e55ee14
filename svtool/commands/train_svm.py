"""Train a linear SVM for each speaker, or keep a background for them."""

from dataclasses import dataclass

from svtool.backend.options import SvmSettings
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import BackendTraining

BYTES_PER_PAIR = 24  # of vectors: three copies of the kernel, in float64
BACKGROUND_COPIES = 2  # its blocks, and the array that they are joined into


@dataclass(frozen=True, kw_only=True)
class SvmOptions(SvmSettings, BackendTraining):
    """Options of `train-svm`."""

    background: bool = option(
        False, "Train no SVM now: `score` trains one for each enrolment against these vectors."
    )
    one_against_one: bool = option(
        False,
        "Train an SVM for each pair of speakers, as LIBSVM does. `classify` counts their votes.",
    )

    def check_effects(self) -> None:
        if self.background:
            self.refuse(["one_against_one"], "a background has no speakers")


@command(
    usage="VECTORS.h5 SVM.h5",
    writes="svm",
    makes="svm",
    example="exp/enrol.gsv.h5 exp/svm.h5",
)
def train_svm(vectors: PathLike, svm: PathLike, options: SvmOptions = SvmOptions()) -> None:
    """Trains an SVM for each speaker against the others, and keeps the vectors as a background.

    Args:
        vectors: An archive of vectors, with speaker labels unless they are only a background.
        svm: The model file to write.
        options: The transforms, the cost, and whether to keep only the background.
    """
    from svtool.backend.one_against_one import OneAgainstOne
    from svtool.backend.svm import Svm
    from svtool.compute.memory import require_memory
    from svtool.pipeline.backend_training import TrainingSet

    training_set = TrainingSet.open(vectors, options, with_speakers=not options.background)
    archive = training_set.archive
    count = len(archive)
    needed_bytes = BYTES_PER_PAIR * count**2 + BACKGROUND_COPIES * count * archive.row_bytes
    require_memory(needed_bytes, f"An SVM on {count:,} vectors", "Use a --subset.")

    background = Svm.of_background(training_set.chain, training_set.data, options.cost)
    if options.background:
        training_set.save(svm, background)
        return
    speakers, labels = archive.speaker_labels()
    if len(speakers) < 2:
        raise SvtoolError(f"An SVM needs at least two speakers, and {vectors} has one.")
    if options.one_against_one:
        training_set.save(svm, OneAgainstOne.train(background, speakers, labels))
    else:
        training_set.save(svm, background.with_speakers(speakers, labels))
