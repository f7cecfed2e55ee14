"""Train a linear SVM for each speaker, or keep a background for them."""

from dataclasses import dataclass

from svtool.backend.options import SvmSettings
from svtool.commands.declaration import command
from svtool.errors import SvtoolError
from svtool.options import option
from svtool.paths import PathLike
from svtool.pipeline.options import BackendTraining


@dataclass(frozen=True, kw_only=True)
class SvmOptions(SvmSettings, BackendTraining):
    """Options of `train-svm`."""

    background: bool = option(
        False, "Train no SVM now: `score` trains one for each enrolment against these vectors."
    )


@command(
    usage="VECTORS.h5 SVM.h5",
    writes="svm",
    example="exp/enrol.gsv.h5 exp/svm.h5",
)
def train_svm(vectors: PathLike, svm: PathLike, options: SvmOptions = SvmOptions()) -> None:
    """Trains an SVM for each speaker against the others, and keeps the vectors as a background."""
    from svtool.backend.svm import Svm
    from svtool.compute.memory import require_memory
    from svtool.pipeline.backends import TrainingSet

    given = TrainingSet.open(vectors, options, with_speakers=not options.background)
    count, size = len(given.archive), given.archive.row_bytes
    require_memory(
        count * (24 * count + 2 * size), f"An SVM on {count:,} vectors", "Use a --subset."
    )
    model = Svm.of_background(given.chain, given.data, options.cost)
    if not options.background:
        if len((speakers := given.archive.speaker_labels())[0]) < 2:
            raise SvtoolError(f"An SVM needs at least two speakers, and {vectors} has one.")
        model = model.with_speakers(*speakers)
    given.save(svm, model)
