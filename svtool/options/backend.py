"""Options of the back ends and of scoring."""

from dataclasses import dataclass

from svtool.options.base import PathLike, Reading, Sharded, input_file, option
from svtool.options.models import Aligning


@dataclass(frozen=True, kw_only=True)
class TransformOptions(Reading):
    centre: bool = option(True, "Subtract the mean.")
    lda_dim: int = option(0, "Project by LDA to this many dimensions; 0 for no LDA.", low=0)
    length_norm: bool = option(True, "Scale every vector to one length.")

    @property
    def needs_speakers(self) -> bool:
        return bool(self.lda_dim)


@dataclass(frozen=True, kw_only=True)
class SvmOptions(TransformOptions):
    cost: float = option(1.0, "LIBSVM's C.", low=1e-12)
    background: bool = option(
        False, "Train no SVM now: `score` trains one for each enrolment against these vectors."
    )


@dataclass(frozen=True, kw_only=True)
class PldaOptions(TransformOptions):
    rank: int | None = option(None, "Size of the speaker subspace. Default: full.", low=1)
    iters: int = option(10, "EM iterations.", low=0, high=10_000)
    speaker_shrinkage: float = option(
        0.5, "Share by which the speakers' covariance moves towards a sphere.", low=0, high=1
    )
    residual_shrinkage: float | None = option(
        None,
        "The same for the residual. Default: dimensions / (dimensions + vectors - speakers).",
        low=0,
        high=1,
    )


@dataclass(frozen=True, kw_only=True)
class Enrolling(Aligning, Reading):
    enrol: PathLike | None = input_file("Take the enrolment side from here.", "ENROL.h5")
    enrol_map: PathLike | None = input_file("Lines of `model utterance ...`, as in spk2utt.")


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(Enrolling, Sharded):
    model: PathLike | None = input_file("The back end. Default: plain cosine.", "MODEL.h5")


@dataclass(frozen=True, kw_only=True)
class ClassifyOptions(Enrolling):
    top: int = option(5, "Speakers to write for each utterance.", low=1)
